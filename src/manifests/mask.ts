import type { KubeObject } from '../kubernetes/objects/object.js';
import { podTemplatePath } from '../kubernetes/objects/pods.js';
import { isRecord, type Path, valueAt, withValue } from '../system/data.js';
import { UsageError } from '../system/errors.js';
import { MASK } from '../system/redact.js';
import { type Document, readDocuments } from '../system/yaml/read.js';
import { Tree } from '../system/yaml/tree.js';
import { isChecksum, referencesOf } from './checksum.js';
import { itemsOf } from './objects.js';
import { isSecret } from './secrets.js';

/** `text` with its Secrets blanked, comments and all. Every line stays where it was. */
export function maskText(text: string, file: string): string {
  if (!text.includes('Secret')) return text;
  let documents: Document[];
  try {
    documents = readDocuments(text, file);
  } catch (error) {
    if (error instanceof UsageError) return blank(text);
    throw error;
  }
  let result = '';
  let at = 0;
  for (const document of documents) {
    const source = text.slice(document.start, document.end);
    result += text.slice(at, document.start) + maskDocument(source, document.value);
    at = document.end;
  }
  return result + text.slice(at);
}

/** A Secret without its values. Those that `other` has differently are marked with `side`, so that a diff names them. */
export function maskObject(object: KubeObject, other: KubeObject | undefined, side: string): KubeObject {
  if (!isSecret(object)) return object;
  const masked = masker(object, other, side);
  // Other tools too keep a copy of the whole object in an annotation.
  const annotations = masked(['metadata', 'annotations'], (value) => /"(data|stringData)"/.test(String(value)));
  const metadata = { ...object.metadata, annotations } as KubeObject['metadata'];
  return { ...object, metadata, data: masked(['data']), stringData: masked(['stringData']) };
}

/** The same for the checksums of a workload that uses a Secret: a weak password can be guessed from its hash. */
export function maskChecksums(object: KubeObject, other: KubeObject | undefined, side: string): KubeObject {
  const template = podTemplatePath(object);
  const usesSecret = (one?: KubeObject) => one && referencesOf(one).some((name) => name.startsWith('Secret/'));
  if (!template || !(usesSecret(object) || usesSecret(other))) return object;
  const path = [...template, 'metadata', 'annotations'];
  const annotations = masker(object, other, side)(path, (_value, key) => isChecksum(key));
  return annotations === undefined ? object : withValue(object, path, annotations);
}

function masker(object: KubeObject, other: KubeObject | undefined, side: string) {
  return (path: Path, hidden: (value: unknown, key: string) => boolean = () => true) => {
    const mask = (value: unknown, at: Path) => {
      if (!hidden(value, String(at.at(-1)))) return value;
      return (valueAt(other, at) ?? value) === value ? MASK : `${MASK} (${side})`;
    };
    const map = valueAt(object, path);
    if (!isRecord(map)) return map === undefined ? undefined : mask(map, path);
    return Object.fromEntries(Object.entries(map).map(([key, value]) => [key, mask(value, [...path, key])]));
  };
}

function maskDocument(source: string, value: unknown): string {
  const secrets = itemsOf(value).filter((item) => isRecord(item.value) && isSecret({ ...item.implied, ...item.value }));
  if (secrets.length === 0) return source;
  const tree = isSecret(value) ? undefined : new Tree(source);
  if (!tree?.sound) return blank(source);
  let result = '';
  let at = 0;
  for (const [start, end] of secrets.flatMap(({ path }) => tree.rangesOf(path)).sort(([a], [b]) => a - b)) {
    result += source.slice(at, start) + blank(source.slice(Math.max(at, start), end));
    at = Math.max(at, end);
  }
  // A comment beside a Secret may hold an earlier value.
  return (result + source.slice(at)).replace(/(^|[ \t])#[^\r\n]*/gm, `$1# ${MASK}`);
}

function blank(text: string): string {
  return text.replace(/\S[^\r\n]*/g, (line) => (/^(apiVersion: v1|kind: Secret)$/.test(line) ? line : MASK));
}
