import { disarmJson, isRecord } from '../system/data.js';
import { redact, redactLog } from '../system/redact.js';

// Scripts match these, so they stay as they are even where a Secret happens to hold the same word.
const EXACT = new Set(
  'outcome status action severity rule reason step stage comparedWith environment kind namespace name repository tag digest source commit sha'.split(
    ' ',
  ),
);

function masked(value: unknown, key: string): unknown {
  if (Array.isArray(value)) return value.map((item) => masked(item, key));
  if (typeof value !== 'string' || EXACT.has(key)) return value;
  return key === 'logs' ? redactLog(value) : redact(value);
}

/** One document, which is also harmless as text in a terminal or a CI log. */
export function jsonText(document: unknown): string {
  // An array's items are masked under the array's key, not under their indexes.
  function replacer(this: unknown, key: string, value: unknown) {
    return isRecord(this) ? masked(value, key) : value;
  }
  return `${disarmJson(JSON.stringify(document, replacer, 2))}\n`;
}
