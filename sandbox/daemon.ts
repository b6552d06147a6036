import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, mkdirSync, openSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ShipError } from '../src/system/errors.js';

const START_LIMIT_MS = 90_000;
const running = new Set<Daemon>();
let closed = false;

/** A server program that runs in `dir` and logs to `dir/log`. */
export class Daemon {
  private readonly child: ChildProcess;
  private readonly ended: Promise<void>;
  private readonly log: string;

  constructor(
    dir: string,
    private readonly program: string,
    args: string[],
    variables: Record<string, string> = {},
  ) {
    if (closed) throw new Error('the sandbox is closing');
    this.log = join(dir, 'log', program);
    mkdirSync(dirname(this.log), { recursive: true });
    const output = openSync(this.log, 'a');
    // Collecting garbage less often saves processor time, which is scarcer than memory.
    const env = { ...process.env, GOGC: '200', ...variables };
    this.child = spawn(program, args, { cwd: dir, env, stdio: ['ignore', output, output] });
    closeSync(output);
    running.add(this);
    this.ended = new Promise((resolve) => this.child.once('error', resolve).once('exit', resolve)).then(() => {
      running.delete(this);
    });
  }

  /** Waits for `check` to resolve to something. Fails, with the log, as soon as the program has ended. */
  async until<Value>(check: () => Promise<Value | false | undefined>): Promise<Value> {
    for (const deadline = Date.now() + START_LIMIT_MS; running.has(this) && Date.now() < deadline; await sleep(50)) {
      const value = await check().catch(() => undefined);
      if (value) return value;
    }
    throw new ShipError({
      reason: 'SandboxFailed',
      message: `${this.program} ${running.has(this) ? 'did not come up in time' : 'ended as it started'}`,
      logs: readFileSync(this.log, 'utf8').trimEnd().split('\n').slice(-10),
      remedy: `If this ${this.program} is your own, take it off PATH: the sandbox then installs a version it knows.`,
    });
  }

  /** No state is worth a graceful end. */
  kill(): Promise<void> {
    this.child.kill('SIGKILL');
    return this.ended;
  }
}

/** Ends every daemon of this process and lets no new one start. */
export async function closeDaemons(): Promise<void> {
  closed = true;
  await Promise.all([...running].map((daemon) => daemon.kill()));
}
