import { referenceOf } from '../image/image.js';
import type { Result } from '../operations/result.js';
import type { Failure } from '../system/errors.js';
import { count, short } from '../system/quantities.js';
import { previewOf } from './joint-preview.js';
import { cell, fence, link, prose } from './markup.js';
import { type Item, itemsOf, type Outline, type Section } from './outline.js';
import { safe, safeLog } from './safe-text.js';
import { findingText, headline, located, otherFindings, releaseLines } from './wording.js';

/** The most to show: characters of a line, lines of a block, blocks of a section, items of a section. */
type Cut = { width: number; lines: number; blocks: number; items: number };

const ALL = Number.POSITIVE_INFINITY;
const WHOLE: Cut = { width: ALL, lines: ALL, blocks: ALL, items: ALL };
// The lines of a section's blocks that show without a click.
const MOST_OPEN_LINES = 80;

// A reviewer can best spare the end of a long diff, then whole diffs, and last the names of what changes.
const CUTS: Cut[] = [
  ...[ALL, 1000, 500, 250, 120, 60, 30].map((lines) => ({ ...WHOLE, width: 500, lines })),
  ...[200, 100, 50, 25, 12, 6, 3, 1].map((blocks) => ({ width: 500, lines: 30, blocks, items: 500 })),
  ...[250, 100, 50, 20, 10, 3, 0].map((items) => ({ width: 200, lines: 10, blocks: 1, items })),
];

/** At most `mostBytes` long, unless the verdict alone is longer. */
export function resultMarkdown(result: Result, mostBytes = ALL): string {
  const outline = withSafeBlocks(outlineOf(result));
  for (const cut of [WHOLE, ...CUTS]) {
    const text = markdown(outline, cut);
    if (Buffer.byteLength(text) <= mostBytes) return text;
  }
  return markdown({ ...outline, lead: [], links: [], sections: [] }, { ...WHOLE, width: 200 });
}

// Once for all the cuts that are tried: the blocks may run to megabytes.
function withSafeBlocks(outline: Outline): Outline {
  const made = ({ block, ...item }: Item) => ({
    ...item,
    block: block && { ...block, text: safe(block.text).trimEnd() },
  });
  return { ...outline, sections: outline.sections.map((section) => ({ ...section, items: section.items.map(made) })) };
}

function markdown({ verdict, bad, lead, links, sections }: Outline, cut: Cut): string {
  const blocks = [
    `### ${bad ? '❌ ' : ''}${prose(clipped(verdict, cut))}`,
    ...lead.map((text) => prose(clipped(text, cut))),
    links
      .slice(0, cut.items)
      .map((url) => `- ${link(clipped(url, cut))}`)
      .join('\n'),
    ...sections.filter(({ items }) => items.length > 0).map((section) => sectionMarkdown(section, cut)),
    ...(cut === WHOLE ? [] : ["_Shortened to fit. The job's log has more._"]),
  ];
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}

function sectionMarkdown({ title, folded, items, columns }: Section, cut: Cut): string {
  const shown = items.slice(0, cut.items);
  const more = items.length > shown.length ? `\n\n… and ${items.length - shown.length} more` : '';
  const body = (columns ? table(columns, shown, cut) : list(shown, cut)) + more;
  return folded ? details(`${title} (${items.length})`, body) : `#### ${title}\n\n${body}`;
}

function list(items: Item[], cut: Cut): string {
  let blocks = 0;
  let open = 0;
  const entries = items.map(({ text, block }) => {
    const line = `- ${prose(clipped(text, cut))}\n`;
    if (!block?.text || blocks++ >= cut.blocks) return line;
    const lines = linesOf(block.text, cut);
    const fenced = fence(lines, block.language);
    if (open + lines.length > MOST_OPEN_LINES) return `${line}\n${details(count(lines.length, 'line'), fenced)}\n\n`;
    open += lines.length;
    return `${line}\n${fenced}\n\n`;
  });
  return entries.join('').trimEnd();
}

function linesOf(text: string, cut: Cut): string[] {
  const lines = text.split('\n');
  const shown = lines.slice(0, cut.lines).map((line) => shortened(line, cut));
  return lines.length > shown.length ? [...shown, `… and ${count(lines.length - shown.length, 'more line')}`] : shown;
}

function table(columns: string[], items: Item[], cut: Cut): string {
  const rows = items.map(({ cells = [] }) => cells.map((text) => cell(clipped(text, cut))));
  return [columns, columns.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

const details = (summary: string, body: string) => `<details><summary>${summary}</summary>\n\n${body}\n\n</details>`;

// Masked first: half a secret would no longer be recognized.
const clipped = (text: string, cut: Cut) => shortened(safe(text), cut);

const shortened = (text: string, { width }: Cut) => (text.length > width ? `${text.slice(0, width)} …` : text);

function outlineOf(result: Result): Outline {
  const preview = previewOf(result);
  if (preview) return preview;
  const { failure, undo, steps, images, changes, urls, pullRequest } = result;
  const remedies = [failure, ...(undo?.left ?? [])].flatMap((one) => one?.remedy ?? []);
  return {
    verdict: headline(result),
    bad: failure !== undefined,
    lead: [],
    links: failure ? [] : [...(pullRequest ? [pullRequest] : []), ...urls],
    sections: [
      { title: 'Cause', items: failure ? [failureItem(failure)] : [] },
      { title: 'Releases', items: itemsOf(releaseLines(result)) },
      { title: 'Undone', items: itemsOf(undo?.done) },
      { title: 'Not undone', items: undo?.left.map(failureItem) ?? [] },
      {
        title: 'Still in Git, since the last good release',
        items: itemsOf(undo?.stillInGit?.map(({ sha, subject }) => `${short(sha)} ${subject}`)),
      },
      { title: 'What to do', items: itemsOf([...new Set(remedies)]) },
      {
        title: 'Images',
        items: itemsOf(images.map((image) => `${referenceOf(image)}${image.digest ? '' : ' is not built yet'}`)),
      },
      { title: 'Changes', items: itemsOf(changes.map((change) => `${change.action} ${change.kind}/${change.name}`)) },
      {
        title: 'Findings',
        folded: !failure,
        items: itemsOf(otherFindings(result).map((finding) => `${finding.severity}: ${findingText(finding)}`)),
      },
      { title: 'Warnings', folded: true, items: itemsOf(result.warnings) },
      {
        title: 'Steps',
        folded: true,
        items: steps.map(({ name, status, summary, details = '' }) => ({
          text: `${name}: ${summary ?? (status === 'skipped' ? 'not reached' : status)}`,
          block: { language: 'diff', text: details },
        })),
      },
    ],
  };
}

function failureItem(failure: Failure): Item {
  const logs = safeLog((failure.logs ?? []).join('\n'));
  return { text: `${failure.reason}: ${located(failure)}`, block: { language: 'text', text: logs } };
}
