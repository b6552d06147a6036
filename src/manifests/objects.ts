import type { ManifestVariables } from '../config/project.js';
import type { KubeObject } from '../kubernetes/objects/object.js';
import { containersOf, podTemplateOf } from '../kubernetes/objects/pods.js';
import { contentHash, isRecord, type Path, valueAt } from '../system/data.js';
import { UsageError } from '../system/errors.js';
import { keepVisible } from '../system/redact.js';
import { type Document, readDocuments } from '../system/yaml/read.js';
import { countBreaks } from '../system/yaml/split.js';
import type { Manifest } from './manifest.js';
import { isSecret, redactSecretValues, withoutStringData } from './secrets.js';
import { fill } from './variables.js';

/** A manifest, and where in its file it is written. */
export type Found = { manifest: Manifest; document: Document; path: Path };

type Place = Omit<Manifest, 'object'>;
type Reading = { keepEncrypted?: boolean; variables?: ManifestVariables };
type Implied = { apiVersion?: unknown; kind?: unknown };

const MOST_OBJECTS = 20_000;

/** The Kubernetes objects in a text, with lists opened. */
export function readObjects(text: string, file: string, { keepEncrypted = false, variables }: Reading = {}): Found[] {
  const found = readDocuments(text, file).flatMap((document) => {
    if (!keepEncrypted) refuseEncrypted(document, file);
    refuseRunTogether(text, document, file);
    const own = itemsOf(document.value).map(({ value, implied, path }) => {
      const place = { file, line: document.lineOf(path) };
      return { manifest: { object: objectFrom(fill(value, variables), implied, place), ...place }, document, path };
    });
    refuseRounded(document, own, file);
    return own;
  });
  checkCount(found.length, file);
  return found;
}

/** A document's objects, unchecked. The items of a `RoleList` may leave their kind and version implied. */
export function itemsOf(
  value: unknown,
  path: Path = [],
  implied: Implied = {},
): { value: unknown; path: Path; implied: Implied }[] {
  if (!isRecord(value) || typeof value.kind !== 'string' || !value.kind.endsWith('List'))
    return [{ value, path, implied }];
  // A custom kind may end in List too; it has a name, and no items.
  const items = value.items ?? (valueAt(value, ['metadata', 'name']) && value.kind !== 'List' ? undefined : []);
  if (!Array.isArray(items)) return [{ value, path, implied }];
  const kind = value.kind.slice(0, -'List'.length);
  return items.flatMap((item, index) =>
    itemsOf(item, [...path, 'items', index], kind ? { apiVersion: value.apiVersion, kind } : {}),
  );
}

export function objectFrom(value: unknown, implied: Implied, { file, line }: Place): KubeObject {
  const refuse = (message: string, remedy: string) =>
    new UsageError({ reason: 'InvalidManifest', message, remedy, file, line });
  if (!isRecord(value))
    throw refuse(
      `Expected a Kubernetes object, but found ${Array.isArray(value) ? 'a list' : 'a single value'}`,
      'Give each object its own document, with a --- line between them.',
    );
  const fields: Record<string, unknown> = withGeneratedName({ ...implied, ...value });
  if (isSecret(fields)) redactSecretValues(fields);
  for (const path of [['apiVersion'], ['kind'], ['metadata', 'name']]) {
    const field = valueAt(fields, path) ?? '';
    if (typeof field !== 'string') throw refuse(`${path.join('.')} is not text`, 'Put the value in quotes.');
    if (!field) throw refuse(`The object has no ${path.join('.')}`, remedyForMissing(fields));
  }
  const object = fields as KubeObject;
  if (typeof (object.metadata.namespace ?? '') !== 'string')
    throw refuse('metadata.namespace is not text', 'Put the value in quotes.');
  keepVisible(object.metadata.name, object.metadata.namespace);
  return isSecret(object) ? withoutStringData(object, refuse) : object;
}

/** Ship must find the object again, so the suffix comes from what tells it from its like, and no bump changes. */
function withGeneratedName(fields: Record<string, unknown>): Record<string, unknown> {
  const { metadata } = fields;
  if (!isRecord(metadata) || metadata.name || !metadata.generateName || typeof metadata.generateName !== 'string')
    return fields;
  const commands = containersOf(podTemplateOf(fields as KubeObject)).map(({ name, command, args }) => [
    name,
    command,
    args,
  ]);
  const suffix = contentHash([metadata.annotations ?? {}, commands]).slice(0, 5);
  return { ...fields, metadata: { ...metadata, name: metadata.generateName.slice(0, 58) + suffix } };
}

export function checkCount(objects: number, file: string | undefined): void {
  if (objects <= MOST_OBJECTS) return;
  throw new UsageError({
    reason: 'TooManyObjects',
    message: 'The release has more than 20,000 objects',
    remedy: 'Split it into several releases.',
    file,
  });
}

function remedyForMissing(fields: Record<string, unknown>): string {
  if (fields.items) return 'A list of objects needs kind: List, spelled exactly so, and a list under items.';
  if (fields.apiVersion || fields.kind) return 'Add it, or check its spelling and indentation.';
  return 'If this file is not a manifest, move it out of the folder, or list the manifests one by one.';
}

function refuseEncrypted({ value, lineOf }: Document, file: string): void {
  if (valueAt(value, ['sops', 'mac']) === undefined) return;
  throw new UsageError({
    reason: 'EncryptedManifest',
    message: 'The file is encrypted with SOPS, and cannot be applied as it stands',
    remedy: 'Name the encrypted file itself under manifests, or decrypt it first.',
    file,
    line: lineOf([]),
  });
}

// kubectl would silently keep the second object alone, and ship would then prune the first.
function refuseRunTogether(text: string, { start, end, line }: Document, file: string): void {
  const source = text.slice(start, end);
  const second = (pattern: RegExp) => [...source.matchAll(pattern)][1];
  const kind = second(/^kind:\s/gm);
  if (!kind || !second(/^metadata:\s/gm)) return;
  throw new UsageError({
    reason: 'InvalidManifest',
    message: 'Two objects are written in one document',
    remedy: 'Put a --- line between them.',
    file,
    line: line + countBreaks(source.slice(0, kind.index)),
  });
}

// A CRD's large integers are bounds, which the API server keeps as floats anyway.
function refuseRounded({ roundedAt }: Document, found: Found[], file: string): void {
  if (!roundedAt || found.every(({ manifest }) => manifest.object.kind === 'CustomResourceDefinition')) return;
  throw new UsageError({
    reason: 'InvalidManifest',
    message: 'An integer is too large for ship to send exactly',
    remedy: 'Put it in quotes if it is text; otherwise keep it below 2^53.',
    file,
    line: roundedAt,
  });
}
