import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { execa } from 'execa';

/** Content by path. `null` removes the file. */
export type Files = Record<string, string | Uint8Array | null>;

const IDENTITY = ['-c', 'user.name=Developer', '-c', 'user.email=developer@example.com'];

/** A scratch Git repository on `main`, with a bare `origin` beside it. */
export class Repository {
  private clones = 0;

  private constructor(
    /** The working tree. */
    readonly dir: string,
    /** The bare repository's folder. */
    readonly remote: string,
  ) {}

  /** Makes both in the empty folder `parent`. `files`, if any, are committed and pushed. */
  static async create(parent: string, files?: Files): Promise<Repository> {
    const repository = new Repository(join(parent, 'work'), join(parent, 'origin.git'));
    const init = ['init', '--quiet', '--initial-branch=main'];
    await Promise.all([execa('git', [...init, repository.dir]), execa('git', [...init, '--bare', repository.remote])]);
    await repository.git('remote', 'add', 'origin', repository.url);
    if (files) await repository.publish('Start', files);
    return repository;
  }

  /** A URL, because Git ignores `--depth` for a plain path. */
  get url(): string {
    return pathToFileURL(this.remote).href;
  }

  path(file: string): string {
    return join(this.dir, file);
  }

  /** Runs Git in the working tree, with an identity that the repository itself does not have. */
  async git(...args: string[]): Promise<string> {
    return (await execa('git', [...IDENTITY, ...args], { cwd: this.dir })).stdout;
  }

  /** Runs Git in the bare repository: what has really been pushed. */
  remoteGit(...args: string[]): Promise<string> {
    return this.git('--git-dir', this.remote, ...args);
  }

  read(file: string): Promise<string> {
    return readFile(this.path(file), 'utf8');
  }

  async write(files: Files): Promise<void> {
    for (const [file, content] of Object.entries(files)) {
      await mkdir(dirname(this.path(file)), { recursive: true });
      await (content === null ? rm(this.path(file)) : writeFile(this.path(file), content));
    }
  }

  /** Replaces text that must be there. */
  async replace(file: string, text: string | RegExp, replacement: string): Promise<void> {
    const before = await this.read(file);
    const after = before.replace(text, () => replacement);
    if (after === before) throw new Error(`replacing ${text} changes nothing in ${file}`);
    await this.write({ [file]: after });
  }

  /** Writes `files` and commits every change. Resolves to the commit. */
  async commit(message: string, files: Files = {}): Promise<string> {
    await this.write(files);
    await this.git('add', '--all');
    await this.git('commit', '--quiet', '--allow-empty', '--message', message);
    return this.head();
  }

  async push(): Promise<void> {
    await this.git('push', '--quiet', '--set-upstream', 'origin', 'HEAD');
  }

  async pull(): Promise<void> {
    await this.git('pull', '--quiet', '--ff-only');
  }

  /** Commits and pushes. */
  async publish(message: string, files?: Files): Promise<string> {
    const commit = await this.commit(message, files);
    await this.push();
    return commit;
  }

  head(): Promise<string> {
    return this.git('rev-parse', 'HEAD');
  }

  /** The subjects of the commits on the remote's `main`, newest first. */
  async pushedSubjects(): Promise<string[]> {
    return (await this.remoteGit('log', '--format=%s', 'main')).split('\n');
  }

  /** Another working tree of the same remote. A CI job's is `{ depth: 1, detached: true }`. */
  async clone({ depth, detached }: { depth?: number; detached?: boolean } = {}): Promise<Repository> {
    const clone = new Repository(`${this.dir}-${++this.clones}`, this.remote);
    await this.git('clone', '--quiet', ...(depth ? [`--depth=${depth}`] : []), this.url, clone.dir);
    if (detached) await clone.git('checkout', '--quiet', '--detach');
    return clone;
  }
}
