import { type EventType, load, type State, YAMLException } from 'js-yaml';
import { type Path, valueAt } from '../data.js';
import { UsageError } from '../errors.js';
import {
  type Budget,
  DEEPEST,
  expand,
  fillEmptyItems,
  LARGEST_EXPANSION,
  LARGEST_FILE,
  MIB,
  type Refuse,
  tooDeep,
} from './expand.js';
import { KUBECTL_SCHEMA } from './schema.js';
import { countBreaks, type Span, splitDocuments } from './split.js';

export type Document = Span & {
  value: unknown;
  /** The line on which the map at `path` starts, for maps near the top; otherwise the document's first. */
  lineOf(path: Path): number;
  /** The line of the first integer that had to be rounded. */
  roundedAt?: number;
};

// Enough for the items of a List within a List.
const DEEPEST_LINE = 6;

const USUAL_CAUSES: [RegExp, string][] = [
  [/^(<{7}|>{7}) /m, 'Resolve the merge conflict in this file.'],
  [/^```/m, 'Remove the ``` lines, which are Markdown.'],
  [/(^ *|:|-)\u00a0/m, 'Replace the no-break spaces (U+00A0), as pasted from a web page, with ordinary ones.'],
  [/^[ \t]*(\/\/|\/\*)/m, 'Remove the // or /* comments: neither JSON nor YAML has them.'],
  [/(^|[\s:])\{\{[-\s.]/, 'This looks like a template: give ship what it renders to.'],
];

/** The documents of a YAML or JSON text, as kubectl reads them. Empty ones are left out. */
export function readDocuments(text: string, file: string): Document[] {
  checkSize(Buffer.byteLength(text), file);
  const budget = budgetFor(text);
  return splitDocuments(text)
    .map((span) => parse(text.slice(span.start, span.end), span, file, budget))
    .filter(({ value }) => value !== null && value !== undefined);
}

/** The value of one document's text. */
export function readValue(source: string, file: string): unknown {
  return parse(source, { start: 0, end: source.length, line: 1 }, file, budgetFor(source)).value;
}

export function checkSize(bytes: number, file: string): void {
  if (bytes <= LARGEST_FILE) return;
  throw new UsageError({
    reason: 'TooLarge',
    message: `The file is larger than ${LARGEST_FILE / MIB} MiB`,
    remedy: 'Split it into several files.',
    file,
  });
}

function budgetFor(text: string): Budget {
  return { bytes: text.length + LARGEST_EXPANSION };
}

function parse(written: string, span: Span, file: string, budget: Budget): Document {
  const source = fillEmptyItems(written);
  type Mark = { position: number; line: number };
  const refuseAt =
    (line: number): Refuse =>
    (reason, message, remedy) =>
      new UsageError({ reason, message, remedy, file, line });
  const starts = new Map<unknown, Mark>();
  const open: (Mark | undefined)[] = [];
  let roundedAt: number | undefined;
  let finished = source === written && !source.includes('<<');

  const listener = (event: EventType, state: State & { anchor?: string | null }) => {
    const line = span.line + state.line;
    if (event === 'open') {
      open.push(open.length < DEEPEST_LINE ? { position: state.position, line } : undefined);
      // The parser opens a node or two more than there are levels, so the exact count is left to `expand`.
      if (open.length > DEEPEST) finished = false;
      if (open.length > 2 * DEEPEST) throw tooDeep(refuseAt(line));
      return;
    }
    const start = open.pop();
    const result: unknown = state.result;
    if (start && state.kind === 'mapping') starts.set(result, start);
    if (typeof result === 'bigint') roundedAt ??= lastLine(state);
    if (state.anchor || roundedAt) finished = false;
    if (typeof result === 'number' && !Number.isFinite(result))
      throw refuseAt(lastLine(state))('InvalidYaml', 'Kubernetes has no infinity or NaN', 'Put the value in quotes.');
  };
  // To find where an unquoted value ends, the parser may already have read on.
  const lastLine = (state: State) => span.line + countBreaks(source.slice(0, state.position).trimEnd());

  let raw: unknown;
  try {
    // `json` lets the later of two equal keys win, as it does for kubectl.
    const options = { schema: KUBECTL_SCHEMA, json: true, maxDepth: Infinity, listener };
    raw = load(source, options);
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const line = Math.min(error.mark?.line ?? 0, countBreaks(source.trimEnd()));
    throw refuseAt(span.line + line)(
      'InvalidYaml',
      `Not valid YAML: ${withoutSource(error.reason)}`,
      syntaxRemedy(source),
    );
  }

  const lineOf = (path: Path) => {
    const { position, line } = starts.get(valueAt(raw, path)) ?? { position: 0, line: span.line };
    const content = /^[ \t]*[^\s#]/m.exec(source.slice(position));
    return line + countBreaks(source.slice(position, position + (content?.index ?? 0)));
  };
  return { ...span, value: finished ? raw : expand(raw, budget, refuseAt(lineOf([]))), lineOf, roundedAt };
}

// An unquoted password that starts with * or ! is taken for an alias or a tag, which the parser then repeats.
function withoutSource(reason: string): string {
  return reason.replace(/(?::| "| !<).*/s, '').replace(/^cannot resolve a node with$/, 'a value does not fit its tag');
}

export function syntaxRemedy(source: string): string {
  return (
    USUAL_CAUSES.find(([sign]) => sign.test(source))?.[1] ??
    'Check the indentation, quotes and brackets here and just above. Quote a value that starts with a symbol.'
  );
}
