import { isAlias, isMap, isScalar, isSeq, type Scalar, type YAMLMap } from 'yaml';
import { isRecord, type Path, valueAt } from '../../system/data.js';
import { plainValue } from '../../system/yaml/schema.js';
import { hasKey, rangeOf, type Tree } from '../../system/yaml/tree.js';
import { blockLines, escapeUnprintable, flowEntries, quote } from './fragments.js';

export type Splice = { start: number; end: number; text: string };

/** `eol` is the file's line end, and `wanted` the document's value once this is set. */
export type Target = { path: Path; value: string; followAliases?: boolean; eol: string; wanted: unknown };

/** The smallest change of text that sets a value. Undefined where there is none. */
export function spliceFor(tree: Tree, target: Target): Splice | undefined {
  const { path, value } = target;
  const written = target.followAliases && tree.find(path);
  if (isScalar(written)) return replaceScalar(tree.source, written, value);

  let node = tree.root;
  let blockKey: unknown;
  for (const [depth, step] of path.entries()) {
    const wanted = valueAt(target.wanted, path.slice(0, depth + 1));
    if (isSeq(node)) {
      node = node.items[Number(step)];
      blockKey = undefined;
      continue;
    }
    // Overriding a key that comes from an anchor repeats its whole value, which is only fair for a small one.
    if (typeof step !== 'string' || !isSmall(wanted, path.slice(depth + 1))) {
      if (!isMap(node) || !node.items.some((pair) => hasKey(pair, step))) return undefined;
    }
    const entry = { [step]: wanted };
    if (isAlias(node)) return replace(node, `{<<: *${node.source}, ${flowEntries(entry)}}`);
    if (isScalar(node) && isNull(node)) return fillNull(tree.source, node, blockKey, entry, target.eol);
    if (!isMap(node)) return undefined;
    const pair = node.items.findLast((item) => hasKey(item, step));
    if (!pair)
      return node.flow ? addToFlow(tree.source, node, entry, target.eol) : addToBlock(tree, node, entry, target.eol);
    blockKey = node.flow ? undefined : pair.key;
    node = pair.value;
  }
  if (isAlias(node)) return replace(node, quote(value));
  return isScalar(node) ? replaceScalar(tree.source, node, value) : undefined;
}

/** Adds `item`, text or a map of texts, to the list under the top-level `key`, which may be missing or empty. */
export function spliceForItem(tree: Tree, key: string, item: unknown, eol: string): Splice | undefined {
  const { source, root } = tree;
  if (!isMap(root)) return undefined;
  const pair = root.items.findLast((each) => hasKey(each, key));
  const list = pair?.value;
  const flow = isRecord(item) ? `{${flowEntries(item)}}` : quote(item);
  const linesAt = (column: number) =>
    (isRecord(item) ? blockLines(item, 0, 2) : [quote(item)]).map(
      (line, index) => `${' '.repeat(column)}${index === 0 ? '- ' : '  '}${line}`,
    );
  const margin = columnOf(source, rangeOf(root.items[0]?.key)[0]);
  const usual = /:[ \t]*\r?\n( *)- /.exec(source)?.[1]?.length ?? margin + 2;

  if (!pair && root.flow) return addToFlow(source, root, { [key]: [item] }, eol);
  if (!pair) return addLines(source, contentEnd(root), [`${' '.repeat(margin)}${key}:`, ...linesAt(usual)], eol);
  const [start, end] = rangeOf(list);
  if (isScalar(list) && isNull(list)) {
    if (end > start) return replace(list, `[${flow}]`);
    return root.flow ? fillEmpty(source, start, `[${flow}]`) : addLines(source, end, linesAt(usual), eol);
  }
  if (!isSeq(list)) return undefined;
  if (!list.flow) return addLines(source, contentEnd(list), linesAt(columnOf(source, start)), eol);
  return list.items.length === 0 ? insert(start + 1, flow) : insert(contentEnd(list.items.at(-1)), `, ${flow}`);
}

/** Whether `value` holds nothing but `path` and the scalars beside its end. */
function isSmall(value: unknown, [step, ...rest]: Path): boolean {
  if (step === undefined) return true;
  if (!isRecord(value)) return false;
  if (rest.length > 0) return Object.keys(value).length === 1 && isSmall(value[step], rest);
  return Object.values(value).every((item) => typeof item !== 'object');
}

function replace(node: unknown, text: string): Splice {
  const [start, end] = rangeOf(node);
  return { start, end, text };
}

function insert(at: number, text: string): Splice {
  return { start: at, end: at, text };
}

function replaceScalar(source: string, node: Scalar, value: string): Splice {
  const [start, end] = rangeOf(node);
  const old = source.slice(start, end);
  if (old === '') return fillEmpty(source, start, quote(value));
  if (node.type === 'QUOTE_SINGLE' && /^[ -~]*$/.test(value)) return replace(node, `'${value.replaceAll("'", "''")}'`);
  // An unquoted null or number may be in a JSON file.
  if (node.type === 'PLAIN' && plainValue(old) === old && isReference(value)) return replace(node, value);
  if (node.type !== 'BLOCK_FOLDED' && node.type !== 'BLOCK_LITERAL') return replace(node, quote(value));
  const content = String(node.value);
  if (isReference(content) && isReference(value)) {
    const at = start + old.lastIndexOf(content);
    return { start: at, end: at + content.length, text: value };
  }
  const comment = /^\S+([ \t]+#.*)/.exec(old)?.[1] ?? '';
  return { start, end: start + old.trimEnd().length, text: quote(value) + comment };
}

// Only what no parser takes for a number, date or boolean stays unquoted; a bare tag or hash never does.
function isReference(value: string): boolean {
  return /^\w[\w./:@-]*$/.test(value) && !value.endsWith(':') && /\/|^[a-z].*:/i.test(value);
}

function fillEmpty(source: string, at: number, text: string): Splice {
  const before = /[ \t]/.test(source.charAt(at - 1)) ? '' : ' ';
  return insert(at, before + text + (source[at] === '#' ? ' ' : ''));
}

function isNull({ type, value }: Scalar): boolean {
  return type === 'PLAIN' && plainValue(String(value) || 'null') === null;
}

/** `blockKey` is the null's own key, where that is in a block map. */
function fillNull(source: string, node: Scalar, blockKey: unknown, entry: object, eol: string): Splice {
  const [start, end] = rangeOf(node);
  const flow = `{${flowEntries(entry)}}`;
  if (end > start) return replace(node, flow);
  if (!blockKey) return fillEmpty(source, start, flow);
  const step = indentStep(source);
  return addLines(source, end, blockLines(entry, columnOf(source, rangeOf(blockKey)[0]) + step, step), eol);
}

function addToBlock({ source }: Tree, map: YAMLMap, entry: object, eol: string): Splice {
  const lineOfKey = source.slice(lineStart(source, rangeOf(map.items[0]?.key)[0]));
  const column = /^(?: *- )* */.exec(lineOfKey)?.[0].length ?? 0;
  return addLines(source, contentEnd(map), blockLines(entry, column, indentStep(source)), eol);
}

function addToFlow(source: string, map: YAMLMap, entry: object, eol: string): Splice {
  const [open] = rangeOf(map);
  const last = map.items.at(-1);
  if (!last) return insert(open + 1, flowEntries(entry));
  const end = contentEnd(last.value ?? last.key);
  const [key] = rangeOf(last.key);
  const indent = source.slice(lineStart(source, key), key);
  if (indent.trim()) return insert(end, `, ${flowEntries(entry)}`);
  const outer = /^[ \t]*/.exec(source.slice(lineStart(source, open), open))?.[0] ?? '';
  const step = indent.slice(outer.length) || '  ';
  const lines = JSON.stringify(entry, null, 1).split('\n').slice(1, -1);
  const indented = lines.map((line) =>
    escapeUnprintable(line).replace(/^ ( *)/, (_all, more: string) => indent + step.repeat(more.length)),
  );
  return insert(end, `,${eol}${indented.join(eol)}`);
}

/** Adds whole lines after the one that `at` is in or has just ended, leaving the file's last line end as it is. */
function addLines(source: string, at: number, lines: string[], eol: string): Splice {
  if (source[at - 1] === '\n') return insert(at, lines.join(eol) + eol);
  return insert(at + source.slice(at).search(/[\r\n]|$/), eol + lines.join(eol));
}

// A block collection's own range runs on over the comments after it.
function contentEnd(node: unknown): number {
  if (isSeq(node) && !node.flow) return contentEnd(node.items.at(-1));
  const last = isMap(node) && !node.flow && node.items.at(-1);
  return last ? contentEnd(last.value ?? last.key) : rangeOf(node)[1];
}

function indentStep(source: string): number {
  return /^( *)[\w"'].*:[ \t]*\r?\n\1( +)[\w"']/m.exec(source)?.[2]?.length ?? 2;
}

function lineStart(source: string, at: number): number {
  return source.lastIndexOf('\n', at - 1) + 1;
}

function columnOf(source: string, at: number): number {
  return at - lineStart(source, at);
}
