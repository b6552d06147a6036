import { isUtf8 } from 'node:buffer';
import { UsageError } from '../errors.js';

/** `text` keeps its byte-order mark, so that UTF-8 text written back gives the same bytes. */
export type Decoded = { text: string; encoding: 'utf-8' | 'utf-16le' | 'utf-16be' };

/** Reads UTF-8, or the UTF-16 that PowerShell's `>` writes. */
export function decode(bytes: Buffer, file: string): Decoded {
  const encoding = encodingOf(bytes);
  const refuse = (line?: number) =>
    new UsageError({
      reason: 'InvalidEncoding',
      message: 'The file is not UTF-8 or UTF-16 text',
      remedy: 'Save it as UTF-8.',
      file,
      line,
    });
  let text: string;
  try {
    text = new TextDecoder(encoding, { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    throw refuse(encoding === 'utf-8' ? firstBadLine(bytes) : undefined);
  }
  if (text.includes('\0')) throw refuse();
  return { text, encoding };
}

// Without a mark, the zero half of the first character tells: YAML starts in ASCII.
function encodingOf([first, second]: Buffer): Decoded['encoding'] {
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return 'utf-16be';
  return 'utf-8';
}

function firstBadLine(bytes: Buffer): number {
  let line = 1;
  for (let start = 0; ; line++) {
    const end = bytes.indexOf('\n', start);
    if (end < 0 || !isUtf8(bytes.subarray(start, end))) return line;
    start = end + 1;
  }
}
