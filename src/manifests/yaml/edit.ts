import { isDeepStrictEqual } from 'node:util';
import { groupBy, type Path, valueAt, withValue } from '../../system/data.js';
import { ShipError, UsageError } from '../../system/errors.js';
import { type Document, readDocuments, readValue } from '../../system/yaml/read.js';
import { Tree } from '../../system/yaml/tree.js';
import { blockLines, flowEntries } from './fragments.js';
import { type Splice, spliceFor, spliceForItem } from './splice.js';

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
  const byDocument = groupBy(edits, ({ document }) => document);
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

/** Sets values in a file of settings, whose later documents override the earlier ones. It may have none yet. */
export function editValues(text: string, values: Omit<Edit, 'document'>[], file: string): string {
  const documents = readDocuments(text, file);
  const last = documents.at(-1);
  if (values.length === 0) return text;
  if (!last) {
    const eol = LINE_END.exec(text)?.[0] ?? '\n';
    const fresh = values.reduce((root, { path, value }) => withValue(root, path, value), {});
    const empty = /(?<=^\uFEFF?)(null|~)(?=\s|$)/m;
    if (empty.test(text)) return text.replace(empty, () => `{${flowEntries(fresh)}}`);
    const lines = [...(/^\.\.\./m.test(text) ? ['---'] : []), ...blockLines(fresh, 0, 2)];
    return text + (/(^\uFEFF?|[\r\n])$/.test(text) ? '' : eol) + lines.join(eol) + eol;
  }
  const holder = (path: Path) => documents.findLast(({ value }) => valueAt(value, path) !== undefined) ?? last;
  return editText(
    text,
    values.map((edit) => ({ ...edit, document: holder(edit.path) })),
    file,
  ).text;
}

/** Adds `item` to the list under the top-level `key` of the first document, and keeps every other byte. */
export function appendItem(text: string, key: string, item: unknown, file: string): string {
  const [{ start, end, value } = { start: 0, end: 0, value: undefined }] = readDocuments(text, file);
  const source = text.slice(start, end);
  const splice = spliceForItem(new Tree(source), key, item, LINE_END.exec(text)?.[0] ?? '\n');
  const edited = splice ? applySplices(source, [splice]) : source;
  const wanted = withValue(value, [key], [valueAt(value, [key]) ?? [], [item]].flat());
  try {
    if (isDeepStrictEqual(readValue(edited, file), wanted)) return text.slice(0, start) + edited + text.slice(end);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
  }
  throw new ShipError({
    reason: 'CannotEdit',
    message: `Nothing can be added to ${key} without changing something else`,
    remedy: 'Write it as a list, without anchors or aliases.',
    file,
  });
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
