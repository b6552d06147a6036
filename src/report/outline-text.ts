import { type Colors, colorDiff } from './colors.js';
import { columns } from './columns.js';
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
    .map(({ title, items, columns: header }) => {
      const table = header && indent(safe(columns([header, ...items.map(({ cells = [] }) => cells)]).join('\n')));
      return `${colors.bold(title)}\n${table ?? items.map(itemText).join('\n')}`;
    });
  return paragraphs([head.join('\n'), ...bodies]);
}
