import { stripVTControlCharacters } from 'node:util';
import { redact, redactLog } from '../system/redact.js';

// Controls other than tab and newline, and the marks that turn the direction of writing.
const UNPRINTABLE = /(?![\t\n])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/** Text from users, programs and the cluster, made fit to print: no secret, no terminal control, no CI command. */
export const safe = (text: string) => disarmed(text, redact);

/** The same for what a pod or a program printed, where more is masked. */
export const safeLog = (text: string) => disarmed(text, redactLog);

function disarmed(text: string, mask: (text: string) => string): string {
  const masked = mask(text);
  const plain = stripVTControlCharacters(masked)
    .replace(/\r\n?|[\u2028\u2029]/g, '\n')
    .replace(UNPRINTABLE, '');
  // Colour codes may have split a secret.
  return (plain === masked ? plain : mask(plain))
    .replace(/^((?:[^\S\n]|\p{Cf})*):(?=\p{Cf}*:)/gmu, '$1: ')
    .replace(/##(?=\w*\[)/g, '## ');
}

export function indent(text: string, prefix = '  '): string {
  return text.replace(/^(?=.)/gm, prefix);
}
