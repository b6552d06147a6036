import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { isatty } from 'node:tty';
import { ShipError } from '../failure/error.js';
import type { Call } from '../process/call.js';
import { redact } from '../text/secrets.js';
import { withoutLogins } from './logins.js';

type Variables = Record<string, string | undefined>;

export type GitOptions = Call & {
  env?: Variables;
  input?: string | Buffer;
  /** For a command that speaks to a remote: how long it may stay silent. */
  patienceMs?: number;
};

export type GitResult = { code: number; stdout: Buffer; logs: string[] };

const KEPT_LINES = 20;
// A hook that starts ship sets the first few for its own repository; the rest would change what a path means.
const NOT_INHERITED =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX|CONFIG|(LITERAL|GLOB|NOGLOB|ICASE)_PATHSPECS)$/;
const NO_PROMPTS = { GIT_TERMINAL_PROMPT: '0', GCM_INTERACTIVE: 'never', SSH_ASKPASS_REQUIRE: 'force' };

/** The `git` program, in one folder. */
export class Git {
  constructor(
    private readonly cwd: string,
    private readonly env: Variables = {},
  ) {}

  with(env: Variables): Git {
    return new Git(this.cwd, { ...this.env, ...env });
  }

  async text(args: string[], options?: GitOptions): Promise<string> {
    return (await this.bytes(args, options)).toString().trimEnd();
  }

  /** For output whose fields end in NUL. */
  async fields(args: string[], options?: GitOptions): Promise<string[]> {
    return (await this.bytes(args, options)).toString().split('\0').slice(0, -1);
  }

  async bytes(args: string[], options?: GitOptions): Promise<Buffer> {
    const { code, stdout, logs } = await this.attempt(args, options);
    if (code === 0) return stdout;
    const command = args.find((arg) => /^[a-z-]+$/.test(arg) && !arg.startsWith('-'));
    const message = `git ${command} failed in ${this.cwd}`;
    throw new ShipError({ reason: 'GitFailed', message, remedy: 'Mend what Git reports, then run again.', logs });
  }

  /** Runs in a process group of its own, which simple-git cannot do, so that it finishes even if ship's is killed. */
  async uninterrupted(args: string[]): Promise<Omit<GitResult, 'stdout'>> {
    const child = spawn('git', args, {
      cwd: this.cwd,
      env: environment(this.env),
      detached: process.platform !== 'win32',
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    const [stderr] = await Promise.all([child.stderr.toArray(), once(child, 'close')]);
    return { code: child.exitCode ?? 1, logs: logsOf(Buffer.concat(stderr)) };
  }

  /** Resolves whatever the exit code. */
  async attempt(args: string[], { env, input, signal, patienceMs }: GitOptions = {}): Promise<GitResult> {
    const { simpleGit } = await import('simple-git');
    signal?.throwIfAborted();
    const variables = environment({ ...this.env, ...env });
    let result: GitResult | undefined;
    await simpleGit({
      baseDir: this.cwd,
      abort: signal,
      timeout: patienceMs ? { block: patienceMs } : undefined,
      // A shared SSH connection holds the pipes open after Git ends. Elsewhere, not waiting for them could cut output.
      completion: { onClose: true, onExit: patienceMs ? 50 : false },
      // The environment and configuration are the user's own, and hold their credentials.
      allowEnvironment: Object.keys(variables),
      allowConfig: ['*'],
      unsafe: { allowUnsafeConfigEnvCount: true, allowAbbreviatedOptions: true },
      // Standard input is left open for an empty string, but not for an empty buffer.
      input: () => Buffer.from(input ?? ''),
      // simple-git's own verdict takes a silent failure for success.
      errors: (_error, { exitCode, stdOut, stdErr }) => {
        result = { code: exitCode ?? 1, stdout: Buffer.concat(stdOut), logs: logsOf(Buffer.concat(stdErr)) };
        return undefined;
      },
    })
      .env(variables)
      // simple-git sleeps 50 ms after a command from which it saw no data.
      .outputHandler((_command, stdout) => stdout.once('end', () => stdout.emit('data', Buffer.alloc(0))))
      .raw(args);
    signal?.throwIfAborted();
    if (result && result.code >= 0) return result;
    throw new ShipError({
      reason: 'ProgramMissing',
      message: 'git was not found, or cannot be run',
      remedy: 'Install Git 2.31 or later, or put it on PATH.',
    });
  }
}

function environment(added: Variables): Variables {
  const inherited = Object.entries(process.env).filter(([name]) => !NOT_INHERITED.test(name));
  const all = {
    ...Object.fromEntries(inherited),
    ...(isatty(0) && isatty(2) ? {} : NO_PROMPTS),
    GIT_OPTIONAL_LOCKS: '0',
    ...added,
  };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
}

function logsOf(stderr: Buffer): string[] {
  const lines = redact(withoutLogins(stderr.toString())).split(/[\r\n]+/);
  return lines
    .map((line) => line.trimEnd())
    .filter(Boolean)
    .slice(-KEPT_LINES);
}
