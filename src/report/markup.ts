import { safe } from './safe-text.js';

const WORD = /`(\w[\w .:-]*)`([.,:;]?)(?!\S)|\S+/g;
// Neither GitHub nor GitLab finds a mention, a link, a reference or any markup in these.
const PLAIN_WORD =
  /^(\(?"?[A-Za-z]+(['-][A-Za-z]+)*"?\)?[.,:;]?|\(?\d{1,6}(\.\d{1,3})?((ms|s|m|%|[KMGT]i)[.,:;]?|[,:;])?|→|…)$/;
const COMMIT_LIKE = /[a-f]{7}/i;

const longestRun = (text: string) => (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);

/** Inside code, text can neither format, link nor mention anyone. */
function code(line: string): string {
  const ticks = '`'.repeat(longestRun(line) + 1);
  return ticks.length > 1 ? `${ticks} ${line} ${ticks}` : `\`${line}\``;
}

/** One line of Markdown that says `text` and does nothing: plain words stay as they are, and all else becomes code. */
export function prose(text: string): string {
  const parts: string[] = [];
  let run: string[] = [];
  const endRun = (punctuation = '') => {
    if (run.length > 0) parts.push(code(run.join(' ')) + punctuation);
    run = [];
  };
  for (const [word, quoted, after] of safe(text).matchAll(WORD)) {
    // At the start of a line, a number with a full stop would begin a list.
    const endsSentence = parts.length > 0 && /^\d{1,6}\.$/.test(word);
    if (quoted) {
      run.push(quoted);
      endRun(after);
    } else if (endsSentence || (PLAIN_WORD.test(word) && !COMMIT_LIKE.test(word))) {
      endRun();
      parts.push(word);
    } else if (/.[.,:;]$/.test(word)) {
      run.push(word.slice(0, -1));
      endRun(word.slice(-1));
    } else run.push(word);
  }
  endRun();
  return parts.join(' ');
}

/** Only an address with nothing odd in it can be clicked. */
export function link(url: string): string {
  const shown = safe(url);
  return /^https?:\/\/[a-z0-9.-]+(:\d+)?(\/[\w./-]*)?$/i.test(shown) ? `<${shown}>` : prose(shown);
}

/** A table is split at its bars before its code is read. */
export const cell = (text: string) => prose(safe(text).replaceAll('|', '¦'));

/** `lines` have been through `safe`. */
export function fence(lines: readonly string[], language: string): string {
  // Some versions of GitLab look for quick actions with a pattern that ends any fence at three backticks.
  const body = lines.map((line) => (line.startsWith('/') ? ` ${line}` : line)).join('\n');
  const ticks = '`'.repeat(Math.max(3, longestRun(body) + 1));
  return `${ticks}${language}\n${body}\n${ticks}`;
}
