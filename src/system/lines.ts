import type { Readable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { cutLine, LONGEST_LINE } from './redact.js';

// More than is shown, to recognize a secret that the cut would go through.
const KEPT = LONGEST_LINE * 8;

/** Calls `onLine` for each line, in bounded memory: a long one is cut. */
export function readLines(input: Readable, onLine: (line: string) => void): void {
  const decoder = new StringDecoder();
  let line = '';
  let afterReturn = false;
  const flush = () => {
    onLine(cutLine(line));
    line = '';
  };
  input.on('data', (chunk: Buffer) => {
    const text = decoder.write(chunk);
    const parts = text.slice(afterReturn && text.startsWith('\n') ? 1 : 0).split(/\r\n?|\n/);
    afterReturn = text.endsWith('\r');
    for (const [index, part] of parts.entries()) {
      if (index > 0) flush();
      line += part.slice(0, KEPT - line.length);
    }
  });
  input.on('end', () => line && flush());
}
