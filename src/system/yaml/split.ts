/** One document's place in its file. `line` is that of `start`. */
export type Span = { start: number; end: number; line: number };

// Files joined by `cat` bring their byte-order marks along.
const SEPARATOR = /^\uFEFF?---(?=[\s#]|$)(?:[ \t]*(?:#.*)?\r?\n\uFEFF?)?/gm;
const NOTHING_BUT_DIRECTIVES = /^(?![ \t]*(?:#|$)|%(?:YAML|TAG) )/m;

/** Cuts at `---` lines before parsing, as kubectl does, and between JSON objects that follow one another. */
export function splitDocuments(text: string): Span[] {
  const ranges: [number, number][] = [];
  let start = text.startsWith('\uFEFF') ? 1 : 0;
  for (const { index, 0: separator } of text.matchAll(SEPARATOR)) {
    if (index > 0 && !'\r\n'.includes(text.charAt(index - 1))) continue;
    ranges.push([start, index]);
    start = index + separator.length;
  }
  ranges.push([start, text.length]);

  let line = 1;
  let counted = 0;
  return ranges
    .filter(([from, to]) => NOTHING_BUT_DIRECTIVES.test(text.slice(from, to)))
    .flatMap(([from, to]) => jsonRanges(text, from, to) ?? [[from, to] as const])
    .map(([from, to]) => {
      line += countBreaks(text.slice(counted, from));
      counted = from;
      return { start: from, end: to, line };
    });
}

/** True also of some texts that only look so. */
export function hasAnchors(text: string): boolean {
  return /[\s[{,:]&[^\s&]/.test(text) && text.includes('*');
}

export function countBreaks(text: string): number {
  return text.match(/\r\n?|\n/g)?.length ?? 0;
}

function jsonRanges(text: string, from: number, to: number): [number, number][] | undefined {
  const part = text.slice(from, to);
  if (!/^\s*\{\s*"/.test(part) || !/\}\s*\{/.test(part)) return undefined;
  const ranges: [number, number][] = [];
  let depth = 0;
  let start = from;
  let quoted = false;
  for (let at = from; at < to; at++) {
    const char = text.charAt(at);
    if (quoted) {
      if (char === '\\') at++;
      quoted = char !== '"';
    } else if (char === '{') {
      if (depth++ === 0) start = at;
    } else if (depth === 0) {
      if (char.trim()) return undefined;
    } else if (char === '"') quoted = true;
    else if (char === '}' && --depth === 0) ranges.push([start, at + 1]);
  }
  return depth === 0 ? ranges : undefined;
}
