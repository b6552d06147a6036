import { readFile, stat } from 'node:fs/promises';
import { relative } from 'node:path';
import { Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseAllDocuments, visit } from 'yaml';
import type { Path } from '../system/data.js';
import { errorCode, UsageError } from '../system/errors.js';
import { decode } from '../system/text.js';
import { DEEPEST } from '../system/yaml/expand.js';
import { syntaxRemedy } from '../system/yaml/read.js';

const LARGEST_BYTES = 1024 * 1024;

/** One of ship's own YAML files, able to say on which line a value stands. */
export type ConfigDocument = {
  value: unknown;
  /** Where a path is in the file, for a document that is merged from its parts. */
  origin?(path: Path): Path;
  error(path: Path, message: string, remedy: string): UsageError;
};

const refusal = (file: string) => (message: string, remedy: string, line?: number) =>
  new UsageError({ reason: 'InvalidConfig', message, remedy, file, line });

export async function readConfigDocument(path: string, remedyIfMissing: string): Promise<ConfigDocument> {
  const file = relative(process.cwd(), path);
  const refuse = refusal(file);

  const bytes = await stat(path)
    .then(({ size }) => (size > LARGEST_BYTES ? undefined : readFile(path)))
    .catch((error: unknown) => {
      throw refuse(`cannot be read (${errorCode(error)})`, remedyIfMissing);
    });
  if (!bytes) throw refuse('is larger than 1 MiB', 'Check that this is the right file.');
  return parseConfigDocument(bytes, file);
}

export function parseConfigDocument(bytes: Buffer, file: string): ConfigDocument {
  const refuse = refusal(file);
  const text = decode(bytes, file).replace(/\r\n?/g, '\n');
  const lines = new LineCounter();
  const lineAt = (offset = 0) => lines.linePos(offset).line;
  // Pretty errors quote the line, which may hold a secret.
  const documents = parseAllDocuments(text, { lineCounter: lines, merge: true, prettyErrors: false });
  const [problem] = documents.flatMap(({ errors }) => errors);
  if (problem) throw refuse(`is not valid YAML: ${problem.message}`, syntaxRemedy(text), lineAt(problem.pos[0]));

  const [document = new Document(), second] = documents.filter(
    ({ contents }) => !isScalar(contents) || contents.value !== null,
  );
  if (second) throw refuse('holds more than one document', 'Keep one.', lineAt(second.range[0]));

  // `1.10` and `12e4567` are a version and a commit, not numbers to be rounded.
  visit(document, {
    Scalar(_key, node) {
      if (typeof node.value === 'number' && String(node.value) !== node.source) node.value = node.source;
    },
    Alias(_key, node, above) {
      const holder = above.findLast((one) => isNode(one) && one.anchor === node.source);
      if (holder && holder === node.resolve(document))
        throw refuse(
          `the alias *${node.source} is inside its own anchor`,
          'Move it out, or write the value.',
          lineAt(node.range?.[0]),
        );
    },
    Collection(_key, node, above) {
      // A map's entry is a level of the tree too.
      if (above.length > 2 * DEEPEST)
        throw refuse(`is nested more than ${DEEPEST} deep`, 'Flatten it.', lineAt(node.range?.[0]));
    },
  });

  const lineOf = (path: Path) => {
    let node: unknown = document.contents;
    let offset = document.contents?.range?.[0];
    for (const step of path) {
      if (isAlias(node)) node = node.resolve(document);
      const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step) : undefined;
      node = isSeq(node) ? node.items[Number(step)] : pair?.value;
      const place = pair?.key ?? node;
      if (!isNode(place)) break;
      offset = place.range?.[0];
    }
    return lineAt(offset);
  };

  try {
    return { value: document.toJS() ?? {}, error: (path, message, remedy) => refuse(message, remedy, lineOf(path)) };
  } catch (error) {
    throw refuse(`is not valid YAML: ${(error as Error).message}`, 'Check its anchors and aliases.');
  }
}
