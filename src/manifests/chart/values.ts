import { isRecord, type Path, valueAt, withValue } from '../../system/data.js';
import { UsageError } from '../../system/errors.js';
import { addSecret, redact } from '../../system/redact.js';
import { secretsInValue } from '../../system/secrets/recognize.js';
import { readDocuments } from '../../system/yaml/read.js';

export type Values = Record<string, unknown>;
export type Assignment = { path: Path; value: string | number | boolean };

const LONGEST_LIST = 1000;

export function readValues(text: string, file: string): Values {
  return mergeValues(
    ...readDocuments(text, file).map(({ value, line }) => {
      redactValues(value);
      if (isRecord(value)) return value;
      const remedy = 'Write them as key: value lines.';
      throw new UsageError({ reason: 'InvalidValues', message: 'Helm values must be a map', remedy, file, line });
    }),
  );
}

/** Masks what stands under a secret-looking key, before Helm or a diff can quote it. */
export function redactValues(values: unknown): void {
  for (const { key, value, map } of entriesOf(values)) {
    // As in a list of variables.
    const name = key === 'value' && typeof map.name === 'string' ? map.name : key;
    for (const item of [value].flat())
      if (typeof item === 'string' || typeof item === 'number')
        for (const secret of secretsInValue(name, String(item))) addSecret(secret);
  }
}

/** As Helm merges values files: maps key by key, and anything else whole. */
export function mergeValues(...layers: Values[]): Values {
  const merged = new Map<string, unknown>();
  for (const [key, value] of layers.flatMap((layer) => Object.entries(layer))) {
    const earlier = merged.get(key);
    merged.set(key, isRecord(earlier) && isRecord(value) ? mergeValues(earlier, value) : value);
  }
  return Object.fromEntries(merged);
}

/** A path as `--set` takes it: `a.b[0].c`, with `\.` for a dot in a key. */
export function parsePath(text: string): Path {
  return [...text.matchAll(/\[(\d+)\]|((?:\\.|[^.[\\]|\[(?!\d+\]))+)/g)].map(([, index, key = '']) => {
    if (!index) return key.replace(/\\(.)/g, '$1');
    if (Number(index) < LONGEST_LIST) return Number(index);
    const message = `${text} has an index of ${LONGEST_LIST} or more`;
    throw new UsageError({ reason: 'InvalidValues', message, remedy: 'Write so long a list in a values file.' });
  });
}

/** A list is replaced whole, so one that only the chart's `defaults` have is taken from there first. */
export function assign(values: Values, assignments: Assignment[], defaults: Values = {}): Values {
  return assignments.reduce((root, { path, value }) => {
    for (const [depth, step] of path.entries()) {
      if (typeof step !== 'number') continue;
      const to = path.slice(0, depth);
      const list = valueAt(root, to) ?? valueAt(defaults, to);
      const items: unknown[] = Array.isArray(list) ? list : [];
      root = withValue(
        root,
        to,
        Array.from({ length: Math.max(items.length, step + 1) }, (_, at) => items[at] ?? null),
      );
    }
    return withValue(root, path, value);
  }, values);
}

/** Every key at every depth, with the map that holds it. */
export function* entriesOf(
  value: unknown,
  path: Path = [],
): Generator<{ path: Path; key: string; value: unknown; map: Values }> {
  if (Array.isArray(value)) for (const [index, item] of value.entries()) yield* entriesOf(item, [...path, index]);
  if (!isRecord(value)) return;
  for (const [key, item] of Object.entries(value)) {
    yield { path: [...path, key], key, value: item, map: value };
    yield* entriesOf(item, [...path, key]);
  }
}

/** Helm reads each number in a values file as a float, and prints 1048576 as 1.048576e+06. From `--set` it is an integer. */
export function setFlags(values: Values, paths: Path[]): string[] {
  return paths.flatMap((path) => {
    const value = valueAt(values, path);
    if (!Number.isSafeInteger(value) || redact(String(value)) !== String(value)) return [];
    const steps = path.map((step) =>
      typeof step === 'number' ? `[${step}]` : `.${step.replace(/[.,=[\\]/g, '\\$&')}`,
    );
    return `--set=${steps.join('').slice(1)}=${value}`;
  });
}
