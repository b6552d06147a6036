import { cpSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, parse, relative } from 'node:path';
import { scratchFolder } from '../../system/paths.js';

/** Copies of some of the user's files, which lie to each other as the originals do. Programs may write here. */
export class ScratchCopy {
  readonly #root = scratchFolder('replica');

  pathOf(original: string): string {
    return join(this.#root, relative(parse(original).root, original));
  }

  copy(original: string): string {
    const filter = (path: string) => !/[\\/](\.git|node_modules)$/.test(path);
    cpSync(original, this.pathOf(original), { recursive: true, dereference: true, filter });
    return this.pathOf(original);
  }

  remove(): void {
    rmSync(this.#root, { recursive: true, force: true });
  }

  write(original: string, text: string): void {
    mkdirSync(dirname(this.pathOf(original)), { recursive: true });
    writeFileSync(this.pathOf(original), text);
  }
}
