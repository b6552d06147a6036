// There only while an old pod happens to be stopping.
const PASSING = /\.stopping: /;
const UID = /^[0-9a-f-]{36}$/;

/** As `steps[].ms: number`. A list's items are taken together, so it may grow or change its order. */
export function fieldsOf(value: unknown, describe: (leaf: unknown) => string, path = ''): string[] {
  if (typeof value !== 'object' || value === null) return [`${path}: ${describe(value)}`];
  if (Array.isArray(value)) return [`${path}: list`, ...value.flatMap((item) => fieldsOf(item, describe, `${path}[]`))];
  const inner = Object.entries(value).flatMap(([key, item]) =>
    fieldsOf(item, describe, `${path}.${key.replace(UID, 'UID')}`),
  );
  return [`${path}: map`, ...inner];
}

export const byType = (leaf: unknown) => (leaf === null ? 'null' : typeof leaf);
export const byValue = (leaf: unknown) => JSON.stringify(leaf);

/** The fields of `pinned` that `today` lacks. */
export function lostFields(pinned: unknown, today: unknown, describe: (leaf: unknown) => string): string[] {
  const kept = new Set(fieldsOf(today, describe));
  return [...new Set(fieldsOf(pinned, describe))].filter((field) => !kept.has(field) && !PASSING.test(field));
}
