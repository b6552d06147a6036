import { splitReference } from '../../image/image.js';
import { isRecord, valueAt } from '../../system/data.js';
import { readDocuments } from '../../system/yaml/read.js';
import { appendItem, editValues } from '../yaml/edit.js';

/** `from` is a reference as it renders now. `byTag`: other tags of its repository are other images. */
export type Move = { from: string; to: string; byTag: boolean };

/** An entry of `images:`. Empty fields are those that an older entry must lose. */
export function entryFor({ from, to, byTag }: Move, name?: string): Record<string, string> {
  const [old, { repository, tag = '', digest = '' }] = [splitReference(from), splitReference(to)];
  name ??= byTag && old.tag ? `${old.repository}:${old.tag}` : old.repository;
  return { name, newName: splitReference(name).repository === repository ? '' : repository, newTag: tag, digest };
}

export const withoutEmpty = (entry: Record<string, string>) =>
  Object.fromEntries(Object.entries(entry).filter(([, value]) => value));

/** The kustomization with the entries that render `move.from` changed. Undefined where it has none. */
export function changeEntries(text: string, move: Move, file: string): string | undefined {
  const listed = valueAt(readDocuments(text, file)[0]?.value, ['images']);
  const entries = [...(Array.isArray(listed) ? listed : []).entries()].filter(([, entry]) => renders(entry, move.from));
  if (entries.length === 0) return undefined;
  const edits = entries.flatMap(([index, entry]) =>
    Object.entries(entryFor(move, String(entry.name))).flatMap(([field, wanted]) => {
      const value = field === 'newName' && entry.newName ? splitReference(move.to).repository : wanted;
      return value === (entry[field] ?? '') ? [] : [{ path: ['images', index, field], value, followAliases: true }];
    }),
  );
  return editValues(text, edits, file);
}

export function addEntry(text: string, move: Move, file: string): string {
  return appendItem(text, 'images', withoutEmpty(entryFor(move)), file);
}

export function renders(entry: unknown, reference: string): boolean {
  if (!isRecord(entry)) return false;
  const [named, rendered] = [splitReference(String(entry.name)), splitReference(reference)];
  const tag = entry.newTag || (entry.digest ? undefined : named.tag);
  return (
    (entry.newName || named.repository) === rendered.repository &&
    (!tag || String(tag) === rendered.tag) &&
    (!entry.digest || entry.digest === rendered.digest)
  );
}
