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

/** As `wrapped`, with the lines after the first set in by `margin`. */
export function hanging(text: string, width?: number, margin = 2): string {
  const [first = '', ...later] = safe(text).split('\n');
  const [head = '', ...rest] = wrapped(first, width).split('\n');
  const more = [rest.map((line) => line.trim()).join(' '), ...later.map((line) => line.trim())].filter(Boolean);
  const prefix = /^ */.exec(head)?.[0] + ' '.repeat(margin);
  return [head, ...more.map((line) => wrapped(prefix + line, width))].join('\n');
}

export const warningText = (text: string, colors: Colors, width?: number) =>
  `${hanging(`warning: ${text}`, width).replace('warning:', colors.yellow)}\n`;

/** The width that is left for text that will be indented. */
export const less = (width: number | undefined, margin = 2) => (width ? Math.max(width - margin, 1) : undefined);

const NARROWEST_COLUMN = 24;

/** With `hasHeader`, a table that cannot fit becomes a list, in which each cell follows its column's name. */
type Table = { width?: number; hasHeader?: boolean; paint?(cell: string, row: number, column: number): string };

/** Rows in aligned columns, made safe to print. A last cell that does not fit is wrapped in its column, or goes below its row. */
export function columns(rows: string[][], { width, hasHeader, paint = (cell) => cell }: Table = {}): string[] {
  const cells = rows.map((row) => row.map((cell) => safe(cell).replace(/\s+/g, ' ')));
  const widths = (cells[0] ?? []).map((_, column) =>
    cells.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  );
  const start = widths.slice(0, -1).reduce((sum, one) => sum + one + 2, 0);
  if (hasHeader && width && start - 2 > width) {
    const [names = [], ...body] = cells;
    return body.map(([first, ...rest]) => {
      const named = rest.flatMap((cell, index) => (cell ? `${names[index + 1]} ${cell}`.trim() : []));
      return hanging(`${first ? `${first}:` : ' '} ${named.join('; ')}`, width);
    });
  }
  return cells.map((row, index) => {
    const padded = (cell: string, column: number) =>
      paint(cell, index, column) + ' '.repeat((widths[column] ?? 0) - cell.length);
    const last = row.at(-1) ?? '';
    if (!width || !last || start + last.length <= width) return row.map(padded).join('  ').trimEnd();
    const head = row.slice(0, -1).map(padded).join('  ');
    const longest = Math.max(NARROWEST_COLUMN, ...last.split(' ').map(({ length }) => length));
    if (start + longest > width) return `${head.trimEnd()}\n${wrapped(`  ${last}`, width)}`;
    return head + wrapped(' '.repeat(start) + last, width).slice(start - 2);
  });
}
