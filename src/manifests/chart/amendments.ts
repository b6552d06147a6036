import type { KubeObject } from '../../kubernetes/objects/object.js';
import { toYaml } from '../print.js';

// While Helm works, a document of its manifest may stand in for the chart's. It carries the chart's in a comment, so
// that any later run can put that back.

const MARK = '# Changed by ship while Helm runs. It was: ';
const MARKED = new RegExp(`^${MARK.replace('.', '\\.')}(\\S*)$`, 'm');
const SEPARATOR = /(^---(?=\s|$).*\n?)/m;
const SOURCE = /^# Source: .*\n/;

/** Gives `change` each document, without the line in which Helm names its template. */
export function mapDocuments(manifest: string, change: (document: string) => string): string {
  const parts = manifest.split(SEPARATOR).map((part, index) => {
    if (index % 2 === 1) return part;
    const source = SOURCE.exec(part)?.[0] ?? '';
    return source + change(part.slice(source.length));
  });
  return parts.join('');
}

/** A document with `objects`, from which `originalOf` gives `original` again. */
export function standIn(original: string, objects: KubeObject[]): string {
  const list = { apiVersion: 'v1', kind: 'List', items: objects } as unknown as KubeObject;
  return `${MARK}${Buffer.from(original).toString('base64')}\n${toYaml(objects.length > 1 ? [list] : objects)}`;
}

/** `manifest` with one more object, which `originalOf` drops. */
export const withAdded = (manifest: string, object: KubeObject) =>
  `${manifest.replace(/[^\n]$/, '$&\n')}---\n${standIn('', [object])}`;

export const isAmended = (manifest: string) => manifest.includes(MARK);

export function originalOf(manifest: string): string {
  if (!isAmended(manifest)) return manifest;
  return mapDocuments(manifest.split(`---\n${MARK}\n`)[0] ?? '', (document) => {
    const original = MARKED.exec(document)?.[1];
    return original ? Buffer.from(original, 'base64').toString() : document;
  });
}
