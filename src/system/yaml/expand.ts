import { isRecord } from '../data.js';
import { MERGE } from './schema.js';

export const MIB = 1024 * 1024;
export const LARGEST_FILE = 32 * MIB;
export const DEEPEST = 200;
/** How much aliases may add to one file. */
export const LARGEST_EXPANSION = 32 * MIB;

/** What is left of a file's allowance. Its documents share it. */
export type Budget = { bytes: number };

export type Refuse = (reason: string, message: string, remedy: string) => Error;

// Roughly what a node takes in memory.
const NODE_BYTES = 64;

export function tooDeep(refuse: Refuse): Error {
  return refuse(
    'TooDeep',
    `Values are nested more than ${DEEPEST} deep`,
    'Flatten them, and look for an alias inside its own anchor.',
  );
}

/** Plain JSON that shares no parts: aliases are copied and merge keys applied. */
export function expand(root: unknown, budget: Budget, refuse: Refuse): unknown {
  const seen = new Set<object>();

  const spend = (bytes: number) => {
    budget.bytes -= bytes;
    if (budget.bytes < 0)
      throw refuse('TooLarge', `Aliases add more than ${LARGEST_EXPANSION / MIB} MiB`, 'Nest fewer aliases.');
  };

  const copy = (value: unknown, depth: number, repeated: boolean): unknown => {
    if (repeated) spend(NODE_BYTES);
    if (typeof value === 'bigint') return Number(value);
    if (typeof value === 'string') {
      spend(value.length);
      return value.startsWith(MERGE) ? '<<' : withoutFiller(value);
    }
    if (typeof value !== 'object' || value === null) return value;
    if (depth > DEEPEST) throw tooDeep(refuse);
    const again = seen.has(value);
    seen.add(value);
    if (Array.isArray(value)) return value.map((item) => copy(item, depth + 1, again));
    return Object.fromEntries(
      Object.entries(value).flatMap(([key, item]) => {
        const copied = copy(item, depth + 1, again);
        if (again) spend(key.length);
        return key.startsWith(MERGE) ? merged(copied) : [[key, copied] as const];
      }),
    );
  };

  // For kubectl a merge also overrides the keys written above it; within a list, the first map wins.
  const merged = (value: unknown) => {
    const maps = Array.isArray(value) ? value.toReversed() : [value];
    if (!maps.every(isRecord))
      throw refuse('InvalidYaml', '"<<" is given something other than a map', 'Merge a map, or a list of maps.');
    return maps.flatMap((map) => Object.entries(map));
  };

  return copy(root, 1, false);
}

// After a `-` with nothing in it, js-yaml takes the next item of an outer list for one of the inner list.
// So such a dash is given a filler before parsing. It may turn out to be inside a text, which then loses it again.
const FILLER = '\uE000empty\uE000';
const BARE_DASH = /^ *(?:- +)*-(?=(?:[ \t]+(?:#.*)?)?(?:[\r\n][ \t]*(?:#.*)?)*?[\r\n]( *)-\s)/gm;

export function fillEmptyItems(source: string): string {
  return source.replace(BARE_DASH, (dash, next: string) =>
    next.length < dash.length - 1 ? `${dash} ${FILLER}` : dash,
  );
}

function withoutFiller(text: string): string | null {
  return text === FILLER ? null : text.replaceAll(` ${FILLER}`, '');
}
