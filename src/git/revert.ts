import { diffArrays } from 'diff';
import { ShipError } from '../system/errors.js';
import { short } from '../system/quantities.js';
import type { Git } from './git.js';
import { type Entry, readEntries } from './write-commit.js';

/** The entries that take `sha` out of `tip`, in the files that are `wanted`. Both are read from `reader`; new files are stored with `writer`. */
export async function revertEntries(
  { reader, writer }: { reader: Git; writer: Git },
  sha: string,
  tip: string,
  wanted: (path: string) => boolean,
): Promise<Entry[]> {
  const fields = await reader.fields(['diff-tree', '-r', '-z', '--no-renames', '--no-commit-id', sha]);
  const paths = fields.filter((_, index) => index % 2 === 1);
  const entries = await readEntries(reader, tip, paths);
  // latin1 keeps every byte, whatever the file's encoding.
  const read = async (id: string) => (await reader.bytes(['cat-file', 'blob', id])).toString('latin1');
  const store = (text: string) =>
    writer.text(['hash-object', '-w', '--stdin', '--no-filters'], { input: Buffer.from(text, 'latin1') });

  const revert = async (path: string, index: number): Promise<Entry[]> => {
    const [mode = '', , before = '', after = '', status] = (fields[index * 2] ?? '').slice(1).split(' ');
    const current = entries.get(path);
    if (!wanted(path)) return [];
    if (status === 'A' ? !current : current?.id === before) return [];
    if (status === 'A' && current?.id === after) return [{ path, mode, id: before }];
    if (status !== 'M' || !current) throw conflict(sha, path);
    // Stored again, as a shallow clone may lack the old file.
    if (current.id === after) return [{ ...current, id: await store(await read(before)) }];
    const result = revertLines(...(await Promise.all([read(before), read(after), read(current.id)])));
    if ('conflict' in result) throw conflict(sha, path, result.conflict);
    return [{ ...current, id: await store(result.text) }];
  };
  return (await Promise.all(paths.map(revert))).flat();
}

function conflict(sha: string, file: string, line?: number): ShipError {
  const commit = short(sha);
  return new ShipError({
    reason: 'RevertConflict',
    message: `Commit ${commit} cannot be reverted: a later commit changed what it wrote in ${file}`,
    remedy: `Look at the later change. If ship's must still go, run \`git revert ${commit}\` and settle the conflict.`,
    file,
    line,
  });
}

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
