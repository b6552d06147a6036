import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { onAbort } from './abort.js';
import { errorCode, ShipError } from './errors.js';
import { once } from './once.js';
import { formatDuration } from './quantities.js';
import { cutLine, LONGEST_LINE } from './redact.js';

export interface ProgramOptions {
  cwd?: string;
  /** Added to ship's own environment. Secrets go here or in `input`, never in arguments. */
  env?: Record<string, string | undefined>;
  input?: string | Uint8Array;
  signal?: AbortSignal;
  timeoutMs?: number;
  /** Gets both streams line by line. Standard output is then not kept. */
  onLine?: (line: string) => void;
  /** Reads ship's standard input, and writes to its standard error. */
  atTerminal?: boolean;
  /** What to tell the user when the program is not installed. */
  install?: string;
}

export class ProgramError extends ShipError {
  constructor(
    failure: ShipError['failure'],
    readonly exitCode: number | undefined,
    readonly stdout = '',
  ) {
    super(failure);
  }
}

const KEPT_LINES = 20;
const GRACE_MS = 2000;
const LONGEST_OUTPUT = 256 * 1024 * 1024;
const windows = process.platform === 'win32';

/** Runs a program without a shell, in a process group that ends with it. Resolves to its standard output. */
export async function runProgram(command: readonly string[], options: ProgramOptions = {}): Promise<string> {
  const [file = '', ...args] = command;
  const { execa } = await import('execa');
  options.signal?.throwIfAborted();
  // Started afterwards, it would leave the program unwatched meanwhile.
  if (!windows) watchdog();
  const child = execa(file, args, {
    cwd: options.cwd,
    env: options.env,
    ...(options.atTerminal ? { stdin: 'inherit', stderr: 'inherit' } : { input: options.input ?? '' }),
    detached: !windows,
    reject: false,
    stripFinalNewline: false,
    maxBuffer: LONGEST_OUTPUT,
    buffer: { stdout: !options.onLine, stderr: false },
  });
  const logs: string[] = [];
  const follow = (input: Readable | null) =>
    input &&
    readLines(input, (line) => {
      if (logs.push(line) > KEPT_LINES) logs.shift();
      options.onLine?.(line);
    });
  follow(child.stderr);
  if (options.onLine) follow(child.stdout);

  const timeout = options.timeoutMs ? AbortSignal.timeout(options.timeoutMs) : undefined;
  const release = supervise(child.pid, [options.signal, timeout]);
  // A background process that the program left behind would hold its pipes open for ever.
  child.once('exit', () => setTimeout(release, GRACE_MS).unref());
  const result = await child.finally(release);

  options.signal?.throwIfAborted();
  if (!result.failed && !timeout?.aborted) return String(result.stdout ?? '');
  // execa's own message is not used: it repeats the arguments.
  const fail = (reason: string, message: string, remedy?: string) =>
    new ProgramError(
      { reason, message: `${file} ${message}`, remedy, logs },
      result.exitCode,
      String(result.stdout ?? ''),
    );
  if (timeout?.aborted)
    throw fail(
      'Timeout',
      `did not end within ${formatDuration(options.timeoutMs ?? 0)}`,
      'Find what it waits for, or raise its timeout.',
    );
  const code = errorCode(result.cause);
  if (code === 'ENOENT')
    throw fail('ProgramMissing', 'was not found', options.install ?? `Install ${file}, or put it on PATH.`);
  if (code) throw fail('ProgramNotRunnable', `cannot be run (${code})`, 'Check that it is an executable file.');
  if (result.isMaxBuffer) throw fail('OutputTooLarge', 'printed more than 256 MiB');
  throw fail('CommandFailed', result.signal ? `was ended by ${result.signal}` : `exited with code ${result.exitCode}`);
}

/** Its path, where it is installed. */
export const findProgram = async (name: string) => (await import('which')).default(name, { nothrow: true });

function supervise(pid: number | undefined, signals: (AbortSignal | undefined)[]): () => void {
  if (pid === undefined) return () => {};
  let timer: NodeJS.Timeout | undefined;
  const stop = () => {
    signalGroup(pid, 'SIGTERM');
    timer ??= setTimeout(signalGroup, GRACE_MS, pid, 'SIGKILL');
  };
  const forget = [endWithShip(-pid, 'KILL'), ...signals.map((signal) => onAbort(signal, stop))];
  return once(() => {
    clearTimeout(timer);
    if (!windows) signalGroup(pid, 'SIGKILL');
    for (const one of forget) one();
  });
}

export function signalGroup(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(windows ? pid : -pid, signal);
  } catch {
    // The group has already ended.
  }
}

// More than is shown, to recognize a secret that the cut would go through.
const KEPT = LONGEST_LINE * 8;

/** Calls `onLine` for each line, in bounded memory: a long one is cut. */
export function readLines(input: Readable, onLine: (line: string) => void): void {
  const decoder = new StringDecoder();
  let line = '';
  let afterReturn = false;
  const flush = () => {
    onLine(cutLine(line));
    line = '';
  };
  input.on('data', (chunk: Buffer) => {
    const text = decoder.write(chunk);
    const parts = text.slice(afterReturn && text.startsWith('\n') ? 1 : 0).split(/\r\n?|\n/);
    afterReturn = text.endsWith('\r');
    for (const [index, part] of parts.entries()) {
      if (index > 0) flush();
      line += part.slice(0, KEPT - line.length);
    }
  });
  input.on('end', () => line && flush());
}

// Its input ends when ship does, however that happens. The last line names what was still running.
const SCRIPT = `trap '' INT TERM HUP; while read -r line; do last=$line; done; for one in $last; do kill -s "\${one%:*}" -- "\${one#*:}"; done`;

const watched = new Set<string>();

const watchdog = once(() => {
  const child = spawn('/bin/sh', ['-c', SCRIPT], { cwd: '/', detached: true, stdio: ['pipe', 'ignore', 'ignore'] });
  child.on('error', () => {}).unref();
  return (child.stdin as Socket).on('error', () => {}).unref();
});

/**
 * Has `signal` sent to a process, or with a negative id to its group, should ship end first, even by kill -9.
 * Call the result once it has ended.
 */
export function endWithShip(pid: number, signal: 'KILL' | 'TERM'): () => void {
  if (process.platform === 'win32') return () => {};
  const tell = () => void watchdog().write(`${[...watched].join(' ')}\n`);
  watched.add(`${signal}:${pid}`);
  tell();
  return () => void (watched.delete(`${signal}:${pid}`) && tell());
}
