import picocolors from 'picocolors';
import { safe } from './safe-text.js';

export type Colors = ReturnType<typeof picocolors.createColors>;

export function colorsFor(stream: NodeJS.WriteStream, env = process.env): Colors {
  const forced = Boolean(env.FORCE_COLOR) && env.FORCE_COLOR !== '0';
  return picocolors.createColors(!env.NO_COLOR && (forced || (Boolean(stream.isTTY) && env.TERM !== 'dumb')));
}

export function colorDiff(text: string, colors: Colors): string {
  const paint = { '+': colors.green, '-': colors.red, '@': colors.cyan };
  return text.replace(/^([-+@]).*/gm, (line, mark: keyof typeof paint) => paint[mark](line));
}

/** `safe(text)`, broken between words. A line keeps its indent, and a long word, such as a digest, stays whole. */
export function wrapped(text: string, width?: number): string {
  // A terminal that does not know its width says 0.
  const columns = width || Number.POSITIVE_INFINITY;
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

/** Rows in aligned columns, made safe to print. `paint` colours a cell once it is padded. */
export function columns(rows: string[][], paint = (cell: string, _row: number, _column: number) => cell): string[] {
  const cells = rows.map((row) => row.map((cell) => safe(cell).replace(/\s+/g, ' ')));
  const widths = (cells[0] ?? []).map((_, column) =>
    cells.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  );
  return cells.map((row, index) =>
    row
      .map((cell, column) => paint(cell, index, column) + ' '.repeat((widths[column] ?? 0) - cell.length))
      .join('  ')
      .trimEnd(),
  );
}
