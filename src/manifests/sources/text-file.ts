import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import type { FileEdit } from '../../git/repositories.js';
import { type Decoded, decode } from '../../system/yaml/decode.js';
import { checkSize } from '../../system/yaml/read.js';
import { type FoundFile, missing, reading, shownFrom } from './find-files.js';
import { cannotEdit } from './source.js';

export type TextFile = FoundFile & Decoded;

export function readText(found: FoundFile): TextFile {
  const bytes = reading(found.file, () => readFileSync(found.absolute));
  return { ...found, ...decode(bytes, found.file) };
}

/** The file at the absolute path `location`, named from `dir`. */
export function openText(location: string, dir: string): TextFile {
  const file = shownFrom(dir, location);
  if (!existsSync(location)) throw missing(file, location);
  const absolute = realpathSync.native(location);
  checkSize(statSync(absolute).size, file);
  return readText({ file, absolute, path: shownFrom(realpathSync.native(dir), absolute) });
}

/** None where nothing changes. */
export function editOf({ file, path, text, encoding }: TextFile, after: string): FileEdit[] {
  if (after === text) return [];
  if (encoding === 'utf-8') return [{ path, before: text, after }];
  throw cannotEdit(file, 'The file is UTF-16, which Git treats as binary and ship does not edit', 'Save it as UTF-8.');
}
