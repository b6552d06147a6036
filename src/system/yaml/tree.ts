import { type Alias, isAlias, isMap, isScalar, isSeq, type Node, type Pair, parseDocument, visit } from 'yaml';
import type { Path } from '../data.js';
import { plainValue } from './schema.js';

/** One document's nodes with their source ranges. Several times slower than reading, so made only for an edit. */
export class Tree {
  /** The text, with line feeds for the lone carriage returns that this parser does not take for line ends. */
  readonly source: string;
  readonly root: unknown;
  /** False where the ranges may be wrong: this parser is stricter about indentation than kubectl. */
  readonly sound: boolean;
  private readonly targets = new Map<Alias, Node | undefined>();

  constructor(text: string) {
    const source = text.replace(/\r(?!\n)/g, '\n');
    this.source = source;
    const document = parseDocument(source, { schema: 'failsafe', uniqueKeys: false, prettyErrors: false });
    this.root = document.contents;
    this.sound = document.errors.length === 0;
    if (!source.includes('*')) return;
    const anchors = new Map<string, Node>();
    visit(document, {
      Node: (_key, node) => {
        if (isAlias(node)) this.targets.set(node, anchors.get(node.source));
        else if (node.anchor) anchors.set(node.anchor, node);
      },
    });
  }

  /** The anchored node, for an alias. */
  resolve(node: unknown): unknown {
    return isAlias(node) ? this.targets.get(node) : node;
  }

  /** The node at `path`, through aliases and merge keys. */
  find(path: Path, from = this.root): unknown {
    return path.reduce((node, step) => this.resolve(this.child(node, step)), this.resolve(from));
  }

  /** The ranges that the value at `path` is written in: its own, and those of the anchors it uses. */
  rangesOf(path: Path): [number, number][] {
    const nodes = new Set([this.find(path)]);
    for (const node of nodes) {
      if (isMap(node) || isSeq(node)) visit(node, { Alias: (_key, alias) => void nodes.add(this.resolve(alias)) });
    }
    return [...nodes].map(rangeOf);
  }

  private child(node: unknown, step: string | number): unknown {
    if (isSeq(node)) return node.items[Number(step)];
    if (!isMap(node)) return undefined;
    for (const pair of node.items.toReversed()) {
      if (hasKey(pair, step)) return pair.value;
      if (!isScalar(pair.key) || pair.key.type !== 'PLAIN' || pair.key.value !== '<<') continue;
      const merged = this.resolve(pair.value);
      for (const map of isSeq(merged) ? merged.items : [merged]) {
        const found = this.find([step], map);
        if (found) return found;
      }
    }
    return undefined;
  }
}

export function hasKey({ key }: Pair, step: string | number): boolean {
  return isScalar(key) && String(key.type === 'PLAIN' ? plainValue(String(key.value)) : key.value) === step;
}

/** Without the node's anchor, tag and trailing comment. */
export function rangeOf(node: unknown): [number, number] {
  const [start = 0, end = 0] = (node as Node | null | undefined)?.range ?? [];
  return [start, end];
}
