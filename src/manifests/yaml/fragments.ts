import { isRecord, unicodeEscape } from '../../system/data.js';
import { plainValue } from '../../system/yaml/schema.js';

export function blockLines(entries: object, column: number, step: number): string[] {
  return Object.entries(entries).flatMap(([key, value]: [string, unknown]) => {
    const bare = /^[a-z][\w./-]*$/i.test(key) && plainValue(key) === key;
    const head = `${' '.repeat(column)}${bare ? key : quote(key)}:`;
    return isRecord(value) ? [head, ...blockLines(value, column + step, step)] : [`${head} ${quote(value)}`];
  });
}

// Written as JSON, which suits both a JSON file and YAML's flow style.
export function flowEntries(entries: object): string {
  return Object.entries(entries)
    .map(
      ([key, value]: [string, unknown]) =>
        `${quote(key)}: ${isRecord(value) ? `{${flowEntries(value)}}` : quote(value)}`,
    )
    .join(', ');
}

export function quote(value: unknown): string {
  return escapeUnprintable(JSON.stringify(value));
}

export function escapeUnprintable(json: string): string {
  return json.replace(/[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g, unicodeEscape);
}
