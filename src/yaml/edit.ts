import { isDeepStrictEqual } from 'node:util';
import { ShipError, UsageError } from '../failure/error.js';
import { type Path, valueAt } from '../objects/object.js';
import { type Document, readValue } from './read.js';
import { type Splice, spliceFor } from './splice.js';
import { Tree } from './tree.js';
import { withValue } from './with-value.js';

const LINE_END = /\r\n?|\n/;

export type Edit = {
  document: Document;
  path: Path;
  value: string;
  /** Changes a value where its anchor has it, and so for all its aliases. Otherwise only `path` may change. */
  followAliases?: boolean;
};

/** Sets values in `text`, which the documents were read from, and keeps every other byte. Gives what each now reads as. */
export function editText(text: string, edits: Edit[], file: string): { text: string; values: Map<Document, unknown> } {
  const byDocument = new Map<Document, Edit[]>();
  for (const edit of edits) {
    const own = byDocument.get(edit.document) ?? [];
    own.push(edit);
    byDocument.set(edit.document, own);
  }
  const values = new Map<Document, unknown>();
  const splices = [...byDocument].map(([document, own]) => {
    const source = text.slice(document.start, document.end);
    const eol = (LINE_END.exec(source) ?? LINE_END.exec(text))?.[0] ?? '\n';
    const edited = editDocument(source, document, own, { file, eol });
    values.set(document, edited.value);
    return { start: document.start, end: document.end, text: edited.source };
  });
  return { text: applySplices(text, splices), values };
}

function editDocument(
  original: string,
  document: Document,
  edits: Edit[],
  { file, eol }: { file: string; eol: string },
) {
  const refuse = ({ path }: Edit) =>
    new ShipError({
      reason: 'CannotEdit',
      message: `${path.join('.')} cannot be set without changing something else`,
      remedy: 'Write that part out without anchors or aliases, with each line indented further than its key.',
      file,
      line: document.lineOf(path.slice(0, 2)),
    });
  let source = original;
  let value = document.value;
  const unmet = () => edits.filter((edit) => valueAt(value, edit.path) !== edit.value);

  // Edits that meet in one place, such as two keys under one new parent, take a round each.
  let pending = unmet();
  for (let first = pending[0]; first; first = pending[0]) {
    const tree = new Tree(source);
    const splices: Splice[] = [];
    for (const edit of pending) {
      const splice = spliceFor(tree, { ...edit, eol, wanted: withValue(value, edit.path, edit.value) });
      if (!splice) throw refuse(edit);
      if (splices.some(({ start, end }) => start <= splice.end && splice.start <= end)) continue;
      splices.push(splice);
    }
    source = applySplices(source, splices);
    const before = value;
    try {
      value = readValue(source, file);
    } catch (error) {
      throw error instanceof UsageError ? refuse(first) : error;
    }
    const left = unmet();
    const wanted = edits.filter((edit) => !left.includes(edit));
    if (left.length >= pending.length || !onlyChanged(before, value, wanted, source.includes('*')))
      throw refuse(left[0] ?? pending.at(-1) ?? first);
    pending = left;
  }
  return { source, value };
}

/** Whether `after` is `before` with `edits`, and otherwise differs only where an alias followed its anchor. */
function onlyChanged(before: unknown, after: unknown, edits: Edit[], hasAliases: boolean): boolean {
  const followed = hasAliases ? edits.filter((edit) => edit.followAliases) : [];
  const same = (expected: unknown, actual: unknown): boolean => {
    if (isDeepStrictEqual(expected, actual)) return true;
    if (typeof expected !== 'object' || typeof actual !== 'object' || !expected || !actual)
      return followed.some(({ path, value }) => actual === value && expected === valueAt(before, path));
    const keys = Object.keys(expected);
    return (
      keys.length === Object.keys(actual).length &&
      keys.every((key) => same(valueAt(expected, [key]), valueAt(actual, [key])))
    );
  };
  return same(
    edits.reduce((root, { path, value }) => withValue(root, path, value), before),
    after,
  );
}

function applySplices(text: string, splices: Splice[]): string {
  let result = '';
  let at = 0;
  for (const splice of splices.toSorted((a, b) => a.start - b.start)) {
    result += text.slice(at, splice.start) + splice.text;
    at = splice.end;
  }
  return result + text.slice(at);
}
