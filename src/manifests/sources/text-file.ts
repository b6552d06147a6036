import { isUtf8 } from 'node:buffer';
import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import type { FileEdit } from '../../git/repositories.js';
import { decode } from '../../system/text.js';
import { checkSize } from '../../system/yaml/read.js';
import { type FoundFile, missing, reading, shownFrom } from './find-files.js';
import { cannotEdit } from './source.js';

export type TextFile = FoundFile & { bytes: Buffer; text: string };

export function readText(found: FoundFile): TextFile {
  const bytes = reading(found.file, () => readFileSync(found.absolute));
  return { ...found, bytes, text: decode(bytes, found.file) };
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
export function editOf({ file, path, bytes, text }: TextFile, after: string): FileEdit[] {
  if (after === text) return [];
  const before = bytes.toString();
  // A byte-order mark stays.
  if (isUtf8(bytes)) return [{ path, before, after: before.slice(0, before.length - text.length) + after }];
  throw cannotEdit(file, 'The file is UTF-16, which Git treats as binary and ship does not edit', 'Save it as UTF-8.');
}
