import { unescape as percentDecode } from 'node:querystring';
import { addSecret } from '../system/redact.js';

const LOGIN = /(\b[a-z][a-z0-9+.-]{1,20}:\/\/)([^\s/]+)@/gi;
// A user name this long is a token. Shorter ones often repeat the organisation's name, which must stay readable.
export const SHORTEST_TOKEN = 20;

export function withoutLogins(text: string): string {
  return text.replace(LOGIN, '$1');
}

/** Keeps the credentials in one Git setting out of all output. */
export function redactLogins(key: string, value: string): void {
  if (/^http\.(.*\.)?extraheader$/.test(key) && /^[\w-]*(authorization|token|key|secret|cookie)/i.test(value))
    addSecret(
      value
        .trim()
        .split(/[\s:]+/)
        .at(-1),
    );
  for (const [, , login = ''] of `${key} ${value}`.matchAll(LOGIN)) {
    const [user = '', ...password] = login.split(':');
    for (const secret of [password.join(':'), user.length >= SHORTEST_TOKEN ? user : '']) {
      addSecret(secret);
      addSecret(percentDecode(secret));
    }
  }
}
