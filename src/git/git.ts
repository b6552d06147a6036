import { join } from 'node:path';
import { isatty } from 'node:tty';
import { ShipError } from '../system/errors.js';
import type { Call } from '../system/logger.js';
import { scratchFolder } from '../system/paths.js';
import { redact } from '../system/redact.js';
import { type Ended, type Launch, launch, transfer } from './launch.js';
import { withoutLogins } from './logins.js';

type GitOptions = Partial<Omit<Launch, 'args' | 'cwd'>>;

export type GitResult = { code: number; killed?: boolean; stdout: Buffer; logs: string[] };

const KEPT_LINES = 20;
const TRANSFER_MS = 600_000;
// A hook that starts ship sets the first few for its own commit; the rest would change what a path means.
const NOT_INHERITED =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX|CONFIG|(AUTHOR|COMMITTER)_DATE|(LITERAL|GLOB|NOGLOB|ICASE)_PATHSPECS)$/;
const NO_PROMPTS = { GIT_TERMINAL_PROMPT: '0', GCM_INTERACTIVE: 'never', SSH_ASKPASS_REQUIRE: 'force' };

/** The `git` program, in one folder. */
export class Git {
  constructor(
    private readonly cwd: string,
    private readonly env: NodeJS.ProcessEnv = {},
  ) {}

  with(env: NodeJS.ProcessEnv): Git {
    return new Git(this.cwd, { ...this.env, ...env });
  }

  in(cwd: string): Git {
    return new Git(cwd, this.env);
  }

  /** With an empty index in place of the user's. */
  withOwnIndex(): Git {
    return this.with({ GIT_INDEX_FILE: join(scratchFolder('index'), 'index') });
  }

  /** The id that `revision` stands for, if any. */
  async idOf(revision: string): Promise<string | undefined> {
    return (await this.attempt(['rev-parse', '--quiet', '--verify', revision])).stdout.toString().trim() || undefined;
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
    throw new ShipError({ reason: 'GitFailed', message, remedy: 'Fix what Git reports, then run again.', logs });
  }

  /** Resolves whatever the exit code. */
  attempt(args: string[], options?: GitOptions): Promise<GitResult> {
    return this.run(launch, args, options);
  }

  /** As `attempt`, for a fetch. */
  transfer(args: string[], call?: Call): Promise<GitResult> {
    return this.run(transfer, args, { ...call, timeoutMs: TRANSFER_MS });
  }

  push(args: string[], timeoutMs = TRANSFER_MS): Promise<GitResult> {
    return this.run(launch, ['push', ...args], { timeoutMs, ownGroup: !mayPrompt() });
  }

  private async run(
    start: (launch: Launch) => Promise<Ended | undefined>,
    args: string[],
    options: GitOptions = {},
  ): Promise<GitResult> {
    options.signal?.throwIfAborted();
    const ended = await start({ ...options, args, cwd: this.cwd, env: environment({ ...this.env, ...options.env }) });
    options.signal?.throwIfAborted();
    if (ended) return { ...ended, logs: logsOf(ended.stderr) };
    throw new ShipError({
      reason: 'ProgramMissing',
      message: 'git was not found, or cannot be run',
      remedy: 'Install Git 2.31 or later, or put it on PATH.',
    });
  }
}

const mayPrompt = () => isatty(0) && isatty(2);

function environment(added: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(([name]) => !NOT_INHERITED.test(name));
  const all = {
    ...Object.fromEntries(inherited),
    ...(mayPrompt() ? {} : NO_PROMPTS),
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
