import { isUtf8 } from 'node:buffer';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { UsageError } from './errors.js';

/** A user's file as kubectl reads it, less the byte-order mark. Bytes that are no text are refused, never replaced. */
export function decode(bytes: Buffer, file: string): string {
  const text = legacyHookDecode(bytes);
  const bad = text.search(isUtf8(bytes) ? /\0/ : /[\0\uFFFD]/);
  if (bad < 0) return text;
  throw new UsageError({
    reason: 'InvalidEncoding',
    message: 'The file is not UTF-8 text',
    remedy: 'Save it as UTF-8.',
    file,
    line: text.slice(0, bad).split('\n').length,
  });
}
