import type { Range } from './string-set.js';

/** One way to write a character as several. */
type Escaping = { pattern: RegExp; decode(sequence: string): string };

const CONTROLS: Record<string, string> = { n: '\n', r: '\r', t: '\t', b: '\b', f: '\f' };
const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

/** JSON, and the quoted strings of most languages. */
export const BACKSLASH: Escaping = {
  pattern: /\\(?:u[\da-fA-F]{4}|x[\da-fA-F]{2}|.)/g,
  decode: (sequence) =>
    sequence.length > 2
      ? String.fromCharCode(Number.parseInt(sequence.slice(2), 16))
      : (CONTROLS[sequence.charAt(1)] ?? sequence.charAt(1)),
};

export const PERCENT: Escaping = {
  pattern: /%[0-7][\da-f]|%[c-f][\da-f](?:%[89ab][\da-f]){1,3}/gi,
  decode: (sequence) => Buffer.from(sequence.replaceAll('%', ''), 'hex').toString(),
};

export const ENTITY: Escaping = {
  pattern: /&(?:amp|lt|gt|quot|apos|#\d{1,5}|#x[\da-fA-F]{1,5});/g,
  decode: (sequence) => ENTITIES[sequence.slice(1, -1)] ?? String.fromCodePoint(Number(`0${sequence.slice(2, -1)}`)),
};

/** A quote inside single quotes, in a shell, YAML or SQL. */
export const QUOTE: Escaping = { pattern: /'\\''|'"'"'|''/g, decode: () => "'" };

export const unescaped = (text: string, { pattern, decode }: Escaping) => text.replace(pattern, decode);

/**
 * What `find` finds in `text`, also once its escapes are read, and those inside them. Programs differ in which
 * characters they escape and how, so the text is decoded rather than each secret encoded.
 */
export function findThroughEscapes(text: string, find: (text: string) => Range[], depth = 2): Range[] {
  if (depth === 0) return find(text);
  const escaped = [BACKSLASH, PERCENT, ENTITY, QUOTE].flatMap((escaping) => {
    const plain = unescaped(text, escaping);
    const found = plain === text ? [] : findThroughEscapes(plain, find, depth - 1);
    if (found.length === 0) return [];
    const offsets = offsetsOf(text, escaping);
    return found.map(([start, end]): Range => [offsets[start] ?? 0, offsets[end] ?? text.length]);
  });
  return find(text).concat(escaped);
}

/** Where each character of the unescaped text stands in `text`. */
function offsetsOf(text: string, { pattern, decode }: Escaping): Uint32Array {
  const offsets = new Uint32Array(text.length + 1);
  let [from, to] = [0, 0];
  for (const { 0: sequence, index } of text.matchAll(pattern)) {
    while (from < index) offsets[to++] = from++;
    for (let left = decode(sequence).length; left > 0; left--) offsets[to++] = index;
    from += sequence.length;
  }
  while (from <= text.length) offsets[to++] = from++;
  return offsets;
}
