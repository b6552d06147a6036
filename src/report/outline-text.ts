import { type Colors, colorDiff } from './colors.js';
import type { Item, Outline, Section } from './outline.js';
import { indent, safe } from './safe-text.js';

export function outlineText({ verdict, bad, lead, links, sections }: Outline, colors: Colors): string {
  const head = [(bad ? colors.red : colors.green)(colors.bold(safe(verdict))), ...[...lead, ...links].map(safe)];
  const bodies = sections
    .filter(({ items }) => items.length > 0)
    .map((section) => `${colors.bold(section.title)}\n${indent(bodyOf(section, colors))}`);
  return `${[head.join('\n'), ...bodies].join('\n\n')}\n`;
}

function bodyOf({ items, columns }: Section, colors: Colors): string {
  if (!columns) return items.map((item) => itemText(item, colors)).join('\n');
  const rows = [columns, ...items.map(({ cells = [] }) => cells.map(safe))];
  const widths = columns.map((_name, index) => rows.reduce((most, row) => Math.max(most, row[index]?.length ?? 0), 0));
  return rows
    .map((row) =>
      row
        .map((text, index) => text.padEnd(widths[index] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}

function itemText({ text, block }: Item, colors: Colors): string {
  const body = safe(block?.text ?? '').trimEnd();
  const painted = block?.language === 'diff' ? colorDiff(body, colors) : body;
  return body ? `${safe(text)}\n${indent(painted)}` : safe(text);
}
