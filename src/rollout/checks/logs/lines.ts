import { stripVTControlCharacters } from 'node:util';
import { contentHash, jsonObject, valueAt } from '../../../system/data.js';
import type { Count } from './comparison.js';
import type { Sample } from './reader.js';

// Levels stand at the start, and a user's pattern may be slow on long text.
const LONGEST = 4096;
const MOST_KINDS = 200;

const ERRORS = 'error|erro?|eror|fail|fatal|fata|ftl|severe|critical|crit|d?panic|alert|emergency|emerg';
const OTHERS = 'trace|debug|dbg|info|inf|notice|warning|warn|wrn';
const IS_ERROR = new RegExp(`^(?:${ERRORS}|[EF])$`, 'i');
const LEVEL = `(${ERRORS}|${OTHERS})`;
const LEVEL_KEYS = [
  ['level'],
  ['severity'],
  ['levelname'],
  ['lvl'],
  ['log.level'],
  ['log', 'level'],
  ['@l'],
  ['LogLevel'],
];
// pino's and Bunyan's.
const ERROR_NUMBER = 50;

/** As logfmt, klog, most libraries, and nginx, zap or .NET write a level. The first in a line counts. */
const FORMS = [
  new RegExp(`(?:^|\\s)(?:level|lvl|severity)="?${LEVEL}\\b`, 'i'),
  /^([IWEF])\d{4} /,
  new RegExp(`(?:^|[\\s[|:<(])${LEVEL.toUpperCase()}(?:$|[\\s[\\]|:>)])`),
  new RegExp(`(?:^|[[\\t]|\\[\\w+:)${LEVEL}[\\]:\\t]`, 'i'),
];
const UNCAUGHT =
  /^(?:Traceback \(most|Exception in thread|Unhandled exception|fatal error:|[\w.]*(?:Error|Exception)(?::|$))/;

export function hasErrorLevel(line: string): boolean {
  const record = line.startsWith('{') ? jsonObject(line) : undefined;
  const level = record && LEVEL_KEYS.map((path) => valueAt(record, path)).find((value) => value !== undefined);
  if (record) return typeof level === 'number' ? level >= ERROR_NUMBER : IS_ERROR.test(String(level));
  const text = plain(line);
  const [first] = FORMS.map((form) => form.exec(text))
    .filter((found) => found !== null)
    .sort((a, b) => a.index - b.index);
  return first ? IS_ERROR.test(first[1] ?? '') : UNCAUGHT.test(text);
}

/** Counts the lines that fit `match`, or else have an error's level, and keeps one of each kind. */
export class Tally {
  readonly kinds = new Map<string, { line: string; times: number }>();
  readonly #pattern: RegExp | undefined;

  constructor(match: string | undefined) {
    this.#pattern = match === undefined ? undefined : new RegExp(match);
  }

  count({ lines, seconds }: Sample): Count {
    const count = { seconds, lines: 0, matches: 0 };
    for (const line of lines) {
      const matches = this.#pattern ? this.#pattern.test(plain(line)) : !isContinued(line) && hasErrorLevel(line);
      if (matches || !isContinued(line)) count.lines++;
      if (!matches) continue;
      count.matches++;
      const kind = kindOf(line);
      const known = this.kinds.get(kind);
      if (known) known.times++;
      else if (this.kinds.size < MOST_KINDS) this.kinds.set(kind, { line, times: 1 });
    }
    return count;
  }
}

/** A line of a stack trace says nothing of the traffic. */
const isContinued = (line: string) => /^(?:\s|$|Caused by)/.test(line);

/** The same for lines that differ only in numbers and ids. */
const kindOf = (line: string) => contentHash(plain(line).replace(/[\w-]+/g, withoutId)).slice(0, 12);

const withoutId = (word: string) => (/\d/.test(word) ? '0' : word);

const plain = (line: string) => stripVTControlCharacters(line.slice(0, LONGEST));
