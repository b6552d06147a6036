import { isRecord, valueAt } from '../../system/data.js';
import { MASK } from '../../system/redact.js';

/** The texts in a `Warning` header. Node joins repeated headers with commas, and reads their bytes as Latin-1. */
export function warningsIn(header: string | undefined): string[] {
  const found = Buffer.from(header ?? '', 'latin1')
    .toString()
    .matchAll(/299 \S+ "((?:[^"\\]|\\.)*)"/g);
  return [...found].map(([, quoted = '']) => quoted.replace(/\\(.)/g, '$1'));
}

/** A webhook's warning may quote the Secret that it was shown. */
export function withoutValuesOf(secret: unknown, warning: string): string {
  const values = (field: string) => {
    const entries = valueAt(secret, [field]);
    return isRecord(entries) ? Object.values(entries).map(String) : [];
  };
  const decoded = values('data').map((value) => Buffer.from(value, 'base64').toString());
  const encoded = values('stringData').map((value) => Buffer.from(value).toString('base64'));
  return [...values('data'), ...values('stringData'), ...decoded, ...encoded]
    .flatMap((value) => value.split('\n').map((line) => line.trim()))
    .filter(Boolean)
    .sort((a, b) => b.length - a.length)
    .reduce((text, value) => text.replaceAll(value, MASK), warning);
}
