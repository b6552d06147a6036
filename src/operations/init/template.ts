import { readFileSync } from 'node:fs';
import { packagedFile } from '../../system/installation.js';

/** Content by path, from the project's folder. */
export type NewFiles = Record<string, string>;

/** A file of `templates/` with each `__KEY__` filled in. A line that holds only an empty one is dropped. */
export function template(path: string, values: Record<string, string> = {}): string {
  return readFileSync(packagedFile('templates', path), 'utf8')
    .replace(/\r\n/g, '\n')
    .replace(/^__([A-Z_]+?)__\n/gm, (line, key: string) => (values[key] === '' ? '' : line))
    .replace(/__([A-Z_]+?)__/g, (whole, key: string) => values[key]?.trimEnd() ?? whole);
}

/** As a name for Kubernetes and for a shell alike. */
export function dnsLabel(text: string): string {
  const label = text
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .replace(/^[^a-z]+/, '');
  return label.slice(0, 40).replace(/-$/, '') || 'app';
}
