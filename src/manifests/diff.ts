import type { FileEdit } from '../git/repositories.js';
import { type KubeObject, nameOf } from '../kubernetes/objects/object.js';
import { contentOf, sameContent } from '../kubernetes/objects/server-set.js';
import { MASK, maskRanges, redact } from '../system/redact.js';
import { secretsInFile } from '../system/secrets/recognize.js';
import type { Range } from '../system/secrets/string-set.js';
import { writeYaml } from '../system/yaml/write.js';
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
  return maskDiff(diffs.join(''));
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
  return maskDiff(unified(side(before, after, 'before'), side(after, before, 'after')));
}

/** A diff also shows what ship never reads as a value: comments, arguments, and the fields of other projects' kinds. */
function maskDiff(diff: string): string {
  return redact(diff).replace(/.+/g, (line) => {
    const found = [...new Set(secretsInFile(line))].filter((secret) => !secret.startsWith(MASK));
    // The last place, as a weak password may also be a word of its key.
    const ranges = found.map((secret): Range => [line.lastIndexOf(secret), line.lastIndexOf(secret) + secret.length]);
    return ranges.length > 0 ? maskRanges(line, ranges) : line;
  });
}
