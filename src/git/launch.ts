import { spawn } from 'node:child_process';
import type { Call } from '../system/logger.js';
import { endWithShip, signalGroup } from '../system/process.js';

export type Launch = Call & {
  args: string[];
  cwd: string;
  env: Record<string, string | undefined>;
  input?: string | Buffer;
  /** For a command that speaks to a remote: how long it may take, or a fetch stay silent. */
  timeoutMs?: number;
  /** Runs it in a process group of its own, so that it finishes even if ship's is killed. */
  uninterrupted?: boolean;
  /** The same, so that a signal to ship's group spares it, but it ends when ship does. It cannot prompt. */
  ownGroup?: boolean;
};

/** `killed`: by a signal or the timeout. */
export type Ended = { code: number; killed?: boolean; stdout: Buffer; stderr: Buffer };

// A shared SSH connection holds the pipes open after Git ends. Elsewhere, not waiting for them could cut output.
const LINGER_MS = 50;

/** Undefined where Git cannot be started. Every run starts here, and loading simple-git costs more than these commands. */
export function launch(options: Launch): Promise<Ended | undefined> {
  const { args, cwd, env, input, signal, timeoutMs, uninterrupted, ownGroup } = options;
  const detached = (uninterrupted || ownGroup) && process.platform !== 'win32';
  return new Promise((resolve) => {
    const child = spawn('git', args, {
      ...{ cwd, env, signal, detached, windowsHide: true },
      stdio: [input === undefined ? 'ignore' : 'pipe', uninterrupted ? 'ignore' : 'pipe', 'pipe'],
    });
    const stdout: Buffer[] = [];
    const stderr: Buffer[] = [];
    child.stdout?.on('data', (chunk: Buffer) => stdout.push(chunk));
    child.stderr?.on('data', (chunk: Buffer) => stderr.push(chunk));
    // Git may end before it has read its input; its exit code says why.
    child.stdin?.on('error', () => {}).end(input);
    child.on('error', () => resolve(undefined));
    child.on('close', (code) =>
      resolve({ code: code ?? 1, killed: code === null, stdout: Buffer.concat(stdout), stderr: Buffer.concat(stderr) }),
    );
    const { pid } = child;
    if (!timeoutMs || pid === undefined) return;
    const forget = endWithShip(detached ? -pid : pid, 'TERM');
    const timer = setTimeout(() => (detached ? signalGroup(pid, 'SIGTERM') : child.kill()), timeoutMs);
    // On a busy machine the timer can fire before the last output is read, which the immediate then waits for.
    const release = () => setImmediate(() => [child.stdout?.destroy(), child.stderr?.destroy()]);
    child.on('exit', () => {
      clearTimeout(timer);
      forget();
      setTimeout(release, LINGER_MS).unref();
    });
  });
}

/** For a fetch, which may go on for as long as it shows signs of life. */
export async function transfer({ args, cwd, env, signal, timeoutMs }: Launch): Promise<Ended | undefined> {
  const { simpleGit } = await import('simple-git');
  let ended: Ended | undefined;
  await simpleGit({
    baseDir: cwd,
    abort: signal,
    timeout: timeoutMs ? { block: timeoutMs } : undefined,
    completion: { onClose: true, onExit: LINGER_MS },
    // The environment and configuration are the user's own, and hold their credentials.
    allowEnvironment: Object.keys(env),
    allowConfig: ['*'],
    unsafe: { allowUnsafeConfigEnvCount: true, allowAbbreviatedOptions: true },
    // Standard input is left open for an empty string, but not for an empty buffer.
    input: () => Buffer.alloc(0),
    // simple-git's own verdict takes a silent failure for success.
    errors: (_error, { exitCode, stdOut, stdErr }) => {
      ended = { code: exitCode ?? 1, stdout: Buffer.concat(stdOut), stderr: Buffer.concat(stdErr) };
      return undefined;
    },
  })
    .env(env)
    // simple-git sleeps 50 ms after a command from which it saw no data.
    .outputHandler((_command, stdout) => stdout.once('end', () => stdout.emit('data', Buffer.alloc(0))))
    .raw(args);
  return ended && ended.code >= 0 ? ended : undefined;
}
