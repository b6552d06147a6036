import type { Overview } from '../operations/inspect/overview.js';
import { HEALTH, type Health } from '../rollout/examine.js';
import { short } from '../system/quantities.js';
import { paintHealth } from './health.js';
import { type Colors, columns, paragraphs, wrapped } from './layout.js';
import { noticesOf } from './status.js';
import { located } from './wording.js';

/** A row for each release in each place, and below them what needs a sentence. */
export function overviewText(all: Overview[], colors: Colors, width?: number): string {
  const several = new Set(all.flatMap(({ name }) => name ?? [])).size > 1;
  const labelOf = ({ environment, cluster, name }: Overview) =>
    [environment, cluster, several && name].filter(Boolean).join('/');
  const rows = all.flatMap((one) => {
    if (one.outcome !== 'done') return [[labelOf(one), 'unknown', '', '', '', '']];
    const { current, health, hold, behind, objects } = one;
    const state = current || objects.length > 0 ? health : 'not deployed';
    const images = (current?.images ?? []).map(({ name, tag, digest = '' }) => `${name}:${tag ?? digest.slice(7, 19)}`);
    const commit = current ? `${short(current.source)}${current.dirty ? '*' : ''}` : '';
    const first = [
      labelOf(one),
      state,
      hold ? 'held' : '',
      commit,
      current ? String(behind ?? '?') : '',
      images[0] ?? '',
    ];
    return [first, ...images.slice(1).map((image) => ['', '', '', '', '', image])];
  });
  const paint = (cell: string, row: number, column: number) => {
    if (row === 0) return colors.bold(cell);
    if (column === 1 && HEALTH.some((health) => health === cell)) return paintHealth(cell as Health, colors);
    return column === 2 && cell ? colors.yellow(cell) : cell;
  };
  const notes = all.flatMap((one) =>
    (one.outcome === 'done' ? noticesOf(one) : [located(one.failure)]).map((line) =>
      line.startsWith(' ') ? line : `${labelOf(one)}: ${line}`,
    ),
  );
  return paragraphs([
    columns([['ENVIRONMENT', 'HEALTH', 'HOLD', 'COMMIT', 'BEHIND', 'IMAGES'], ...rows], {
      width,
      paint,
      hasHeader: true,
    }).join('\n'),
    notes.map((line) => wrapped(line, width)).join('\n'),
  ]);
}
