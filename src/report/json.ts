import { redact } from '../text/secrets.js';

// Names and digests stay as they are, even where a Secret happens to hold the same word.
const FREE_TEXT = new Set(['message', 'remedy', 'logs', 'summary', 'details', 'diff', 'warnings', 'done', 'subject']);

/** One document, which is also harmless as text in a terminal or a CI log. */
export function jsonText(document: unknown): string {
  const masked = (value: unknown): unknown =>
    typeof value === 'string' ? redact(value) : Array.isArray(value) ? value.map(masked) : value;
  const text = JSON.stringify(document, (key, value: unknown) => (FREE_TEXT.has(key) ? masked(value) : value), 2);
  const asEscape = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return `${text.replace(/[\u007f-\u009f\u2028-\u202e\u2066-\u2069]|#(?=#\w*\[)/g, asEscape)}\n`;
}
