import { type Colors, colorDiff } from './colors.js';
import type { Item, Outline } from './outline.js';
import { indent, safe } from './safe-text.js';
import { paragraphs, wrapped } from './wrap.js';

export function outlineText({ verdict, bad, lead, links, sections }: Outline, colors: Colors, width?: number): string {
  const paint = bad ? colors.red : colors.green;
  const head = [
    paint(colors.bold(wrapped(verdict, width))),
    ...[...lead, ...links].map((text) => wrapped(text, width)),
  ];
  const itemText = ({ text, block }: Item) => {
    const body = safe(block?.text ?? '').trimEnd();
    const painted = block?.language === 'diff' ? colorDiff(body, colors) : body;
    return [wrapped(indent(text), width), indent(painted, '    ')].filter(Boolean).join('\n');
  };
  const bodies = sections
    .filter(({ items }) => items.length > 0)
    .map(
      ({ title, items, columns }) =>
        `${colors.bold(title)}\n${columns ? table(columns, items) : items.map(itemText).join('\n')}`,
    );
  return paragraphs([head.join('\n'), ...bodies]);
}

function table(columns: string[], items: Item[]): string {
  const rows = [columns, ...items.map(({ cells = [] }) => cells.map(safe))];
  const widths = columns.map((_name, index) => rows.reduce((most, row) => Math.max(most, row[index]?.length ?? 0), 0));
  const lines = rows.map((row) => row.map((text, index) => text.padEnd(widths[index] ?? 0)).join('  '));
  return indent(safe(lines.map((line) => line.trimEnd()).join('\n')));
}
