import { redact } from '../../system/redact.js';
import type { PullRequestText } from './host.js';

export type Change = { message: string; isRevert: boolean; changes: string[]; diff: string };

const UNPRINTABLE = /(?![\t\n])[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;
// A body can become the merge's commit message, where a fence does not keep these from closing an issue or skipping CI.
const ACTIVE = /(#|GH-|\/issues\/)(?=\d)|\[(?=(skip|no|ci|actions) (ci|skip|actions)\])/gi;
const CUT = '… cut short: see the changed files';
// Headings, fences and the marks of a cut.
const FRAME_BYTES = 1000;

/** The pull request for one of ship's commits, within `longest` bytes. The title is the commit's subject. */
export function describeChange({ message, isRevert, changes, diff }: Change, longest: number): PullRequestText {
  const [title = '', ...trailers] = message.split('\n');
  const opening = isRevert
    ? 'This release failed, and ship may not push its revert. Merge this to take the release back.'
    : 'Merge this to deploy. Ship keeps it up to date with each newer release, and overwrites this text.';
  const parts = [opening, fenced(trailers.join('\n').trim(), 'text', longest / 4)];
  const room = () => longest - Buffer.byteLength(parts.join('')) - FRAME_BYTES;
  if (changes.length > 0)
    parts.push('### Changes', fenced(changes.map((line) => line.replaceAll('\n', ' ')).join('\n'), 'text', room() / 2));
  if (diff) parts.push('### Files', fenced(diff, 'diff', room()));
  return { title, body: `${parts.join('\n\n')}\n` };
}

/** In a fence, text can neither format, link nor mention anyone. It is cut at a line's end. */
function fenced(text: string, language: string, room: number): string {
  // Breaking up the runs of backticks keeps the fence's own size out of the text's hands.
  const plain = redact(redact(text).replace(UNPRINTABLE, ''))
    .replace(ACTIVE, '$&\u200b')
    .replace(/``(?=`)/g, '$&\u200b');
  const bytes = Buffer.from(plain.trimEnd());
  const kept =
    bytes.length <= room ? bytes : `${bytes.subarray(0, bytes.lastIndexOf('\n', Math.floor(room)) + 1)}${CUT}`;
  return `\`\`\`${language}\n${kept}\n\`\`\``;
}
