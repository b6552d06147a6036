import { type Colors, colorDiff, columns, hanging, less, paragraphs, wrapped } from './layout.js';
import { indent, safe } from './safe-text.js';

/** A report before it has a format. All of its text is taken as foreign: the format makes it safe. */
export type Outline = { verdict: string; bad: boolean; lead: string[]; links: string[]; sections: Section[] };

export type Section = {
  /** Ship's own words. */
  title: string;
  /** Shown on request, where the format can. */
  folded?: boolean;
  items: Item[];
  /** Where present, the items are its rows, and their `cells` are shown in place of their text. */
  columns?: string[];
};

export type Item = { text: string; cells?: string[]; block?: { language: 'diff' | 'text'; text: string } };

export const itemsOf = (texts: readonly string[] = []): Item[] => texts.map((text) => ({ text }));

export function outlineText({ verdict, bad, lead, links, sections }: Outline, colors: Colors, width?: number): string {
  const paint = bad ? colors.red : colors.green;
  const head = [
    paint(colors.bold(wrapped(verdict, width))),
    ...[...lead, ...links].map((text) => wrapped(text, width)),
  ];
  const itemText = ({ text, block }: Item) => {
    const body = safe(block?.text ?? '').trimEnd();
    const painted = block?.language === 'diff' ? colorDiff(body, colors) : body;
    return [hanging(indent(text), width), indent(painted, '    ')].filter(Boolean).join('\n');
  };
  const bodies = sections
    .filter(({ items }) => items.length > 0)
    .map(({ title, items, columns: header }) => {
      const table =
        header &&
        indent(
          safe(
            columns([header, ...items.map(({ cells = [] }) => cells)], { width: less(width), hasHeader: true }).join(
              '\n',
            ),
          ),
        );
      return `${colors.bold(wrapped(title, width))}\n${table ?? items.map(itemText).join('\n')}`;
    });
  return paragraphs([head.join('\n'), ...bodies]);
}
