import type * as z from 'zod';
import { isRecord, type Path, valueAt } from '../system/data.js';
import { type Failure, failureOf, type UsageError } from '../system/errors.js';
import { addSecret } from '../system/redact.js';
import type { ConfigDocument } from './document.js';
import { type Expansion, expand, hasVariable, isLeftForStep } from './variables.js';

// As in `set: { auth.password: "${PW}" }`, where the variable's own name does not tell.
const SECRET_KEY = /(pass(word|wd|phrase)?|secret|token|(api|access|private|secret)[-_.]?key|dsn)$/i;

type Issue = z.core.$ZodIssue;

/** Reads the variables in `value`, which stands at `at` in the document, and checks it against `schema`. */
export function interpret<Schema extends z.ZodType>(
  schema: Schema,
  document: ConfigDocument,
  { value, at = [], onRead }: { value: unknown; at?: Path; onRead?: Expansion['onRead'] },
): z.output<Schema> {
  const noting: Expansion['onRead'] = (name, found, path) => {
    if (SECRET_KEY.test(String(path.at(-1)))) addSecret(found);
    onRead?.(name, found, path);
  };
  const expanded = expand(
    withoutNulls(value),
    { variables: process.env, onRead: noting, onMissing: refusing(document) },
    at,
  );
  const result = schema.safeParse(expanded);
  if (result.success) return result.data;
  throw explain(mostTelling(result.error.issues), expanded, at, document);
}

const refusing = (document: ConfigDocument) => (name: string, path: Path) => {
  if (isLeftForStep(name, path)) return `\${${name}}`;
  const remedy = `Set it, or give a default as in \${${name}:-value}.`;
  throw document.error(path, `${describePath(path, document)} reads the variable ${name}, which is not set`, remedy);
};

export function unsetVariableIn(document: ConfigDocument, value: unknown, at: Path): Failure | undefined {
  try {
    return void expand(value, { variables: process.env, onMissing: refusing(document) }, at);
  } catch (error) {
    return failureOf(error);
  }
}

/** Checks a part that is not in use, so that a slip in it shows early. Its variables are not read. */
export function proofread(schema: z.ZodType, document: ConfigDocument, value: unknown, at: Path): void {
  const written = withoutNulls(value);
  const issues = schema.safeParse(written).error?.issues ?? [];
  const certain = issues
    .map((issue) => mostTelling([issue]))
    .filter(({ path }) => !hasVariable(valueAt(written, path as Path)));
  if (certain.length > 0) throw explain(mostTelling(certain), written, at, document);
}

// A key with nothing after it, as when its entries are commented out, counts as left out.
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isRecord(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, item]) => (item === null ? [] : [[key, withoutNulls(item)]])),
  );
}

// A mistyped key also makes the right one missing; the mistyped one is the news.
function mostTelling(issues: Issue[]): Issue {
  const resolved = issues.map(withinUnion);
  return resolved.find((issue) => issue.code === 'unrecognized_keys') ?? (resolved[0] as Issue);
}

// Of the forms that a value may take, the one that it was meant to be is the one with its type.
function withinUnion(issue: Issue): Issue {
  if (issue.code !== 'invalid_union') return issue;
  const wrongType = ({ code, path }: Issue) =>
    path.length === 0 && (code === 'invalid_type' || code === 'invalid_union');
  const forms = issue.errors.map(mostTelling).filter((inner) => !wrongType(inner));
  const meant = forms.find((inner) => inner.code !== 'invalid_value') ?? forms[0];
  return meant ? { ...meant, path: [...issue.path, ...meant.path] } : issue;
}

const FORMS: Record<string, string> = {
  object: 'a map of keys',
  record: 'a map of keys',
  array: 'a list',
  string: 'text',
};

function explain(issue: Issue, root: unknown, at: Path, document: ConfigDocument): UsageError {
  const path = [...at, ...(issue.path as Path)];
  const name = describePath(path, document);
  if (issue.code === 'unrecognized_keys') {
    const [key = ''] = issue.keys;
    const within = (document.origin?.([...path, key]) ?? [...path, key]).slice(0, -1);
    const message = `unknown key "${key}"${within.length > 0 ? ` in ${describePath(within)}` : ''}`;
    return document.error([...path, key], message, issue.message);
  }
  if (valueAt(root, issue.path as Path) === undefined) return document.error(path, `${name} is missing`, 'Add it.');
  const ours = !issue.message.startsWith('Invalid');
  const form = issue.code === 'invalid_type' ? FORMS[issue.expected] : undefined;
  const remedy = ours
    ? issue.message
    : form
      ? `Write ${form}.`
      : 'See docs/reference/ship-yaml.md for the forms that it takes.';
  return document.error(path, `${name} is not valid`, remedy);
}

function describePath(path: Path, document?: ConfigDocument): string {
  const steps = (document?.origin?.(path) ?? path).map((step, index) =>
    typeof step === 'number' ? `[${step}]` : index > 0 ? `.${step}` : step,
  );
  return steps.join('') || 'the file';
}
