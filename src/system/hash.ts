import { hash } from 'node:crypto';
import { isRecord } from './data.js';

/** JSON with sorted keys, so that equal content gives equal text. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_key, item: unknown) =>
    isRecord(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item,
  );
}

/** SHA-256 of the content, in hex. */
export function contentHash(value: unknown): string {
  return hash('sha256', canonicalJson(value));
}
