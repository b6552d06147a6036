import { nameOf } from '../kubernetes/objects/object.js';
import { redactLog } from '../system/redact.js';
import type { Tracked } from './evaluator.js';

const MOST_LINES = 8;
const LONGEST_CAUSE = 160;

/** One line for each subject under way; those with a problem first. No clocks: logs print whenever this changes. */
export function progressOf(open: Tracked[]): string {
  const inTrouble = open.filter(({ assessment: { problem } }) => problem && !problem.routine);
  const shown = open.length > MOST_LINES ? [...new Set([...inTrouble, ...open])].slice(0, MOST_LINES) : open;
  const lines = shown.map(({ subject, assessment: { summary, problem } }) => {
    const cause = problem && !problem.routine ? `; ${problem.reason}: ${problem.message}` : '';
    return `${nameOf(subject)}: ${oneLine(summary)}${oneLine(cause)}`;
  });
  if (open.length > shown.length) lines.push(`and ${open.length - shown.length} more`);
  return lines.join('\n');
}

/** Secrets go first: one that is cut short would no longer be recognized. */
export function oneLine(text: string): string {
  const line = redactLog(text).replace(/[\s\p{Cc}]+/gu, ' ');
  return line.length > LONGEST_CAUSE ? `${line.slice(0, LONGEST_CAUSE - 1)}…` : line;
}

/** Passes on only what differs from the last text. */
export function onChange(progress: (text: string) => void): (text: string) => void {
  let last: string | undefined;
  return (text) => {
    if (text !== last) progress(text);
    last = text;
  };
}
