import { diffArrays } from 'diff';

/** The lines from `start` up to `end` replaced `old`. */
type Hunk = { start: number; end: number; old: string[] };

// The comparison takes quadratic time in this number.
const MOST_CHANGED_LINES = 5000;

/**
 * Takes the change from `before` to `after` out of `current`. Unlike Git's merge, it does not mind changes to
 * neighbouring lines. A conflict names its line in `after`.
 */
export function revertLines(before: string, after: string, current: string): { text: string } | { conflict: number } {
  const [ours, theirs] = [linesOf(after), linesOf(current)];
  const hunks = hunksBetween(linesOf(before), ours);
  const moved = hunksBetween(theirs, ours);
  if (!hunks || !moved) return { conflict: (hunks?.[0]?.start ?? 0) + 1 };
  const place = (line: number) => placeOf(line, moved);
  const result = [...theirs];
  for (const { start, end, old } of hunks.reverse()) {
    const [previous, first, next] = [place(start - 1), place(start), place(end)];
    const starts = [
      previous === undefined ? undefined : previous + 1,
      next === undefined ? undefined : next - old.length,
    ];
    const holdsOld = (at?: number) => at !== undefined && old.every((line, index) => theirs[at + index] === line);
    if (start === end) {
      const at = starts[0] ?? next;
      if (at === undefined) return { conflict: start + 1 };
      if (!starts.some(holdsOld) || (previous !== undefined && previous + 1 === next)) result.splice(at, 0, ...old);
    } else if (
      first !== undefined &&
      ours.slice(start, end).every((_, index) => place(start + index) === first + index)
    ) {
      // Someone's new entry under a key that ship added would be left without its parent.
      const following = first + end - start;
      if (old.length === 0 && following !== next && indent(theirs[following]) > indent(ours[start]))
        return { conflict: start + 1 };
      result.splice(first, end - start, ...old);
    } else {
      const restored = old.length > 0 ? starts.some(holdsOld) : starts[0] !== undefined && starts[0] === next;
      if (!restored) return { conflict: start + 1 };
    }
  }
  return { text: result.join('') };
}

function hunksBetween(from: string[], to: string[]): Hunk[] | undefined {
  const parts = diffArrays(from, to, { maxEditLength: MOST_CHANGED_LINES });
  if (!parts) return undefined;
  const hunks: Hunk[] = [];
  let line = 0;
  for (const { added, removed, value } of parts) {
    if ((added || removed) && hunks.at(-1)?.end !== line) hunks.push({ start: line, end: line, old: [] });
    const hunk = hunks.at(-1);
    if (!removed) line += value.length;
    if (hunk && removed) hunk.old.push(...value);
    if (hunk && added) hunk.end = line;
  }
  return hunks;
}

/** Where a line is on the other side of `hunks`; undefined where it is part of one. */
function placeOf(line: number, hunks: Hunk[]): number | undefined {
  let place = line;
  for (const { start, end, old } of hunks) {
    if (line < start) break;
    if (line < end) return undefined;
    place += old.length - (end - start);
  }
  return place;
}

function linesOf(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

function indent(line = ''): number {
  return /^\s*(#|$)/.test(line) ? 0 : line.search(/\S/);
}
