import { diffArrays } from 'diff';

/** Lines with their ends, and what to print for each where that differs. */
export type Side = { name: string; lines: string[]; shown?: string[] };

type Row = { sign: ' ' | '-' | '+'; old: number; new: number };

const CONTEXT = 3;
// The search grows with the square of this. Past it the diff is still right, but not the shortest.
const MOST_EDITS = 1000;

export function linesOf(text: string): string[] {
  return text.match(/[^\r\n]*(\r\n?|\n)|[^\r\n]+/g) ?? [];
}

/** A unified diff; '' where the sides are equal. */
export function unified(before: Side, after: Side): string {
  const rows = rowsOf(before.lines, after.lines);
  const hunks: { from: number; to: number }[] = [];
  for (const [index, { sign }] of rows.entries()) {
    if (sign === ' ') continue;
    const last = hunks.at(-1);
    if (last && index - CONTEXT <= last.to) last.to = index + CONTEXT + 1;
    else hunks.push({ from: Math.max(0, index - CONTEXT), to: index + CONTEXT + 1 });
  }
  if (hunks.length === 0) return '';

  const print = (row: Row) => {
    const [side, index] = row.sign === '+' ? [after, row.new] : [before, row.old];
    const line = (side.shown ?? side.lines)[index] ?? '';
    const text = row.sign + line.replace(/^\uFEFF|[\r\n]/g, '');
    return /[\r\n]/.test(line) ? `${text}\n` : `${text}\n\\ No newline at end of file\n`;
  };
  const body = hunks.map(({ from, to }) => {
    const own = rows.slice(from, to);
    const range = (start = 0, other: string) => {
      const length = own.filter(({ sign }) => sign !== other).length;
      return `${length > 0 ? start + 1 : start},${length}`;
    };
    return `@@ -${range(own[0]?.old, '+')} +${range(own[0]?.new, '-')} @@\n${own.map(print).join('')}`;
  });
  return `--- ${before.name}\n+++ ${after.name}\n${body.join('')}`;
}

function rowsOf(before: string[], after: string[]): Row[] {
  const rows: Row[] = [];
  let old = 0;
  let added = 0;
  const advance = (toOld: number, toNew: number) => {
    while (old < toOld) rows.push({ sign: '-', old: old++, new: added });
    while (added < toNew) rows.push({ sign: '+', old, new: added++ });
  };
  for (const [inOld, inNew] of commonLines(before, after)) {
    advance(inOld, inNew);
    rows.push({ sign: ' ', old: old++, new: added++ });
  }
  advance(before.length, after.length);
  return rows;
}

/** Pairs of indexes. Lines that only one side has are set aside first, which leaves little to search after a bump. */
function commonLines(before: string[], after: string[]): [number, number][] {
  const sharedWith = (lines: string[], other: string[]) => {
    const known = new Set(other);
    return [...lines.entries()].filter(([, line]) => known.has(line));
  };
  const [olds, news] = [sharedWith(before, after), sharedWith(after, before)];
  const [a, b] = [olds.map(([, line]) => line), news.map(([, line]) => line)];
  const pairs: [number, number][] = [];
  let inA = 0;
  let inB = 0;
  const keep = () => pairs.push([olds[inA++]?.[0] ?? 0, news[inB++]?.[0] ?? 0]);

  const parts = diffArrays(a, b, { maxEditLength: MOST_EDITS });
  for (const { added, removed, count } of parts ?? []) {
    if (added) inB += count;
    else if (removed) inA += count;
    else for (let left = count; left > 0; left--) keep();
  }
  // Too many differences: one pass, which drops lines from whichever side has more left.
  while (!parts && inA < a.length && inB < b.length) {
    if (a[inA] === b[inB]) keep();
    else if (a.length - inA > b.length - inB) inA++;
    else inB++;
  }
  return pairs;
}
