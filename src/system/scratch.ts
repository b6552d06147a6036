import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

let root: string | undefined;

/** A new private folder, removed when the process ends. */
export function scratchFolder(purpose: string): string {
  if (!root) {
    const made = realpathSync(mkdtempSync(join(tmpdir(), 'ship-')));
    process.once('exit', () => rmSync(made, { recursive: true, force: true }));
    root = made;
  }
  return mkdtempSync(join(root, `${purpose}-`));
}
