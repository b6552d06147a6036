import { type EventType, load, type State } from 'js-yaml';
import type { Manifest } from '../manifests/manifest.js';
import { isRecord, type Path, valueAt } from '../system/data.js';
import { memoize, once } from '../system/once.js';
import { KUBECTL_SCHEMA } from '../system/yaml/schema.js';
import { type Span, splitDocuments } from '../system/yaml/split.js';

/** A map's parts are its keys and values in turn; a list's, its items. */
type Node = { value: unknown; line: number; parts: Node[] };

/** Gives the line of a field or, where that is not written, of the nearest one around it. Reads a file when first asked. */
export function fieldFinder(textOf: (file: string) => string): (manifest: Manifest, path: Path) => number | undefined {
  const documentsOf = memoize((file: string) => {
    const text = textOf(file);
    const read = ({ start, end, line }: Span) => objectsIn(parse(text.slice(start, end), line));
    return splitDocuments(text).map((span) => ({ line: span.line, objects: once(() => read(span)) }));
  });
  return ({ object, file, line }, path) => {
    if (!file || !line || path.length === 0) return line;
    const objects = lastFrom(documentsOf(file), line)?.objects() ?? [];
    const root = lastFrom(objects, line) ?? objects[0];
    return (root && descend(root, object, path)) ?? line;
  };
}

// The parser that keeps source ranges is ten times slower, and this runs in every deploy that has a warning.
function parse(source: string, firstLine: number): Node | undefined {
  const top: Node = { value: undefined, line: firstLine, parts: [] };
  const open = [top];
  const written = new Map<unknown, Node[]>();
  const listener = (event: EventType, state: State) => {
    if (event === 'open') return void open.push({ value: undefined, line: firstLine + state.line, parts: [] });
    const node = open.pop() ?? top;
    node.value = state.result;
    // An alias, or a node that the parser opened twice, has the parts that its value was first written with.
    if (typeof node.value === 'object' && node.value !== null) {
      node.parts = written.get(node.value) ?? node.parts;
      written.set(node.value, node.parts);
    }
    open.at(-1)?.parts.push(node);
  };
  try {
    const options = { schema: KUBECTL_SCHEMA, json: true, maxDepth: Infinity, listener };
    load(source, options);
    return top.parts[0];
  } catch {
    // A chart's template is no YAML.
    return undefined;
  }
}

/** The document itself, or the items of a List. */
function objectsIn(node: Node | undefined): Node[] {
  const items = node && String(valueAt(node.value, ['kind'])).endsWith('List') && member(node, 'items')?.value;
  return items ? items.parts.flatMap(objectsIn) : node ? [node] : [];
}

function member({ parts }: Node, key: string | number): { key: Node; value?: Node } | undefined {
  const at = parts.findLastIndex(
    ({ value }, index) => index % 2 === 0 && typeof value !== 'object' && `${value}` === key,
  );
  const found = parts[at];
  return found && { key: found, value: parts[at + 1] };
}

function descend(root: Node, object: unknown, path: Path): number | undefined {
  let [node, rendered]: [Node | undefined, unknown] = [root, object];
  let line: number | undefined;
  for (const step of path) {
    rendered = valueAt(rendered, [step]);
    if (node && Array.isArray(node.value)) {
      node = itemOf(node, Number(step), valueAt(rendered, ['name']));
      line = node?.line ?? line;
    } else if (node && isRecord(node.value)) {
      // A Secret's stringData has become data on its way here.
      const found: ReturnType<typeof member> =
        member(node, step) ?? (step === 'data' ? member(node, 'stringData') : undefined);
      node = found?.value;
      line = found?.key.line ?? line;
    } else break;
  }
  return line;
}

// A kustomization's patch may have added items, or moved them.
function itemOf({ parts }: Node, index: number, name: unknown): Node | undefined {
  const fits = (item: Node | undefined) => valueAt(item?.value, ['name']) === name;
  return name === undefined || fits(parts[index]) ? parts[index] : parts.find(fits);
}

/** The last of `sorted` that starts at `line` or before. */
function lastFrom<Item extends { line: number }>(sorted: readonly Item[], line: number): Item | undefined {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((sorted[middle]?.line ?? 0) <= line) low = middle + 1;
    else high = middle;
  }
  return sorted[low - 1];
}
