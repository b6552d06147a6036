import { readFileSync } from 'node:fs';
import { packagedFile } from '../../system/paths.js';

/** Content by path, from the project's folder. */
export type NewFiles = Record<string, string>;

/** A file of `templates/` with each `__KEY__` filled in. One that has a line to itself takes any number of lines. */
export function template(path: string, values: Record<string, string | string[]> = {}): string {
  return readFileSync(packagedFile('templates', path), 'utf8')
    .replace(/\r\n/g, '\n')
    .replace(/^( *)__([A-Z][A-Z_]*?)__\n|__([A-Z][A-Z_]*?)__/gm, (whole, indent?: string, own = '', inline = '') => {
      const value = values[own || inline];
      if (value === undefined) return whole;
      const lines = [value].flat().map((line) => line.trimEnd());
      return indent === undefined ? lines.join(' ') : lines.map((line) => `${indent}${line}\n`).join('');
    });
}
