import { isDeepStrictEqual } from 'node:util';
import type { FileEdit } from '../git/repositories.js';
import { canonicalJson } from '../objects/canonical.js';
import { isRecord, type KubeObject, nameOf } from '../objects/object.js';
import { SERVER_ANNOTATIONS, SERVER_FIELDS } from '../objects/server-set.js';
import { redact } from '../text/secrets.js';
import { writeYaml } from '../yaml/write.js';
import { maskChecksums, maskObject, maskText } from './mask.js';
import { linesOf, type Side, unified } from './unified.js';

const ABSENT: Side = { name: '/dev/null', lines: [] };

/** A unified diff of the edits, for reading: lines of Secrets are blanked. */
export function diffFiles(edits: FileEdit[]): string {
  const diffs = edits.map(({ path, before, after }) => {
    const side = (prefix: string, text: string) => ({
      name: `${prefix}/${path}`,
      lines: linesOf(text),
      shown: linesOf(maskText(text, path)),
    });
    return unified(before === null ? ABSENT : side('a', before), side('b', after));
  });
  return redact(diffs.join(''));
}

/** A unified diff of the objects as YAML; '' where `sameContent` holds. A Secret's changed keys are named, not shown. */
export function diffObjects(before: KubeObject | undefined, after: KubeObject | undefined): string {
  if (sameContent(before, after)) return '';
  const side = (object: KubeObject | undefined, other: KubeObject | undefined, when: string): Side => {
    if (!object) return ABSENT;
    const masked = maskChecksums(maskObject(contentOf(object), other, when), other, when);
    const yaml = writeYaml(masked, { sortKeys: true });
    return { name: `${nameOf(object)} (${when})`, lines: linesOf(yaml) };
  };
  return redact(unified(side(before, after, 'before'), side(after, before, 'after')));
}

/** Whether the objects differ in nothing but what the API server and ship add. */
export function sameContent(a: KubeObject | undefined, b: KubeObject | undefined): boolean {
  if (!a || !b) return a === b;
  const [first, second] = [contentOf(a), contentOf(b)];
  // The slower comparison also takes a field that is undefined for one that is absent.
  return isDeepStrictEqual(first, second) || canonicalJson(first) === canonicalJson(second);
}

function contentOf({ status: _, ...object }: KubeObject): KubeObject {
  const metadata = Object.entries(object.metadata).flatMap(([field, value]: [string, unknown]) => {
    if (SERVER_FIELDS.includes(field)) return [];
    if (field !== 'labels' && field !== 'annotations') return [[field, value]];
    const kept = Object.entries(isRecord(value) ? value : {}).filter(
      ([key]) => !key.startsWith('ship/') && !SERVER_ANNOTATIONS.includes(key),
    );
    return kept.length > 0 ? [[field, Object.fromEntries(kept)]] : [];
  });
  return { ...object, metadata: Object.fromEntries(metadata) };
}
