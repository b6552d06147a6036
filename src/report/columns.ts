import { safe } from './safe-text.js';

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
