import { safe } from './safe-text.js';

/** `safe(text)`, broken between words. A line keeps its indent, and a long word, such as a digest, stays whole. */
export function wrapped(text: string, columns = Number.POSITIVE_INFINITY): string {
  const lines = safe(text)
    .split('\n')
    .flatMap((line) => {
      if (line.length <= columns) return [line];
      const margin = /^ */.exec(line)?.[0] ?? '';
      const rows: string[] = [];
      for (const word of line.trim().split(' ')) {
        const last = rows.at(-1);
        if (last === undefined || last.length + 1 + word.length > columns) rows.push(margin + word);
        else rows[rows.length - 1] = `${last} ${word}`;
      }
      return rows;
    });
  // A word that now starts a line may be a CI command there.
  return safe(lines.join('\n'));
}

export const paragraphs = (blocks: (string | false | undefined)[]) => `${blocks.filter(Boolean).join('\n\n')}\n`;
