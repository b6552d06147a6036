import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import picomatch from 'picomatch';

const DEEPEST = 6;
const MOST_FILES = 50_000;
const LARGEST_BYTES = 4 * 1024 * 1024;
const PASSED_OVER =
  /^(\.(?!(k8s|kubernetes|deploy|helm|docker)$).*|node_modules|vendor|venv|dist|target|tests?|testdata|examples?|docs)$/;

/** A project's own files, shallowest first, as paths with forward slashes. */
export class Tree {
  readonly files: string[] = [];

  /** `ignored` are lines of a `.dockerignore`. What they match is not there, as in a fresh clone. */
  constructor(
    readonly dir: string,
    private readonly ignored: string[] = [],
  ) {
    const folders = [{ prefix: '', depth: 0 }];
    for (const { prefix, depth } of folders) {
      if (this.files.length > MOST_FILES) break;
      for (const entry of this.#entries(prefix)) {
        if (entry.isFile()) this.files.push(prefix + entry.name);
        else if (entry.isDirectory() && depth < DEEPEST && !PASSED_OVER.test(entry.name))
          folders.push({ prefix: `${prefix}${entry.name}/`, depth: depth + 1 });
      }
    }
  }

  has(path: string): boolean {
    return existsSync(join(this.dir, path)) && !this.ignores(path);
  }

  ignores(path: string): boolean {
    const last = this.ignored.findLast((line) => {
      const glob = line.replace(/^!/, '');
      return picomatch.isMatch(posix.normalize(path), [glob, `${glob}/**`], { dot: true, windows: false });
    });
    return last !== undefined && !last.startsWith('!');
  }

  /** The files whose own name matches. */
  named(pattern: RegExp): string[] {
    return this.files.filter((file) => pattern.test(posix.basename(file)));
  }

  /** Empty for a file that is missing, or too large to be what is looked for. */
  read(file: string): string {
    try {
      const path = join(this.dir, file);
      return statSync(path).size > LARGEST_BYTES ? '' : readFileSync(path, 'utf8').replace(/^\ufeff/, '');
    } catch {
      return '';
    }
  }

  #entries(prefix: string) {
    try {
      return readdirSync(join(this.dir, prefix), { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
    } catch {
      return [];
    }
  }
}

export const isUnder = (path: string, folder: string) =>
  folder === '.' || path === folder || path.startsWith(`${folder}/`);
