import { BACKSLASH, ENTITY, PERCENT, QUOTE, unescaped } from './escapes.js';

const WORDS =
  'password|passwd|passphrase|secret|token|(?:api|access|private|secret|signing|encryption|license)[-_.]?key|[-_.](?:pass|pwd)';
const SECRET_NAME = new RegExp(`(?:${WORDS})$`, 'i');
const WEBHOOK_NAME = /web_?hook([-_.]?ur[li])?$/i;
// These hold the name of a Kubernetes Secret.
const NAMES_A_SECRET = /(tls|certs?|pull|existing|k8s|kubernetes)[-_.]?secret$/i;
// In a file or a connection string. A repetition that can fail is bounded, so that the search stays linear.
const ASSIGNMENT = new RegExp(
  String.raw`(?:${WORDS})["']?[ \t]{0,40}[:=][ \t]{0,40}(?:"((?:[^"\\\n]|\\.){1,4096})"|'((?:[^'\n]|''){1,4096})'|([^\s"';&,]+))`,
  'gi',
);
// Properties, dotenv and YAML, where a value may hold any character; XML; and .netrc.
const SETTINGS = [
  String.raw`^[ \t#+-]{0,80}(?:export )?([\w.-]{0,80}(?:${WORDS}))[ \t]{0,40}[:=][ \t]{0,40}([^\s"'&*].*)`,
  String.raw`<([\w.-]{0,80}(?:${WORDS}))>([^<\n]{1,4096})<`,
  String.raw`\blogin \S{1,256}\s{1,40}(password) (\S+)`,
].map((source) => new RegExp(source, 'gim'));
const LOGIN = /:\/\/[^\s/@:]{0,256}:([^\s/@]{1,256})@/g;
const TOKEN =
  /\b(?:(?:AKIA|ASIA)[A-Z0-9]{16}\b|(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|[sr]k_live_|sk-ant-|sk-proj-)[\w-]{16,255})/g;
const WEBHOOK = /(?:hooks\.slack\.com|discord(?:app)?\.com\/api\/webhooks|webhook\.office\.com)\/[\w/@-]+/g;
const PRIVATE_KEY = /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----\s{0,80}([\w+/=\s\\]{16,16384})/g;
// A switch, a path, an address, or a reference to where the secret really is.
const NO_SECRET =
  /^(true|false|yes|no|on|off|none|null|nil|enabled|disabled|required|optional|[01|>*-]+)$|^(\.{0,2}\/|\$[({]|\$(\d|[a-z_]+)$|[<{[]|%[({s]|\w+:\/\/|vault:|arn:|ref\+|ENC[[(]|projects\/)/i;

type Setting = { name: string; value: string };

/** The credentials in `text`, which is the value of a key or variable called `name`. */
export function secretsIn(name: string, text: string): string[] {
  const value = text.trim();
  if (value && SECRET_NAME.test(name) && isPlausible({ name, value })) return [value];
  const hook = WEBHOOK_NAME.test(name) ? randomWords(value.replace(/^\w+:\/\/[^/]*/, '')) : [];
  return [...hook, ...assignmentsIn(text).map(({ value }) => value), ...knownForms(text)];
}

/** The same where a key such as `secret` as often names a Secret or one of its keys: Helm values, and any manifest. */
export function secretsInValue(name: string, text: string): string[] {
  if (isReference({ name, value: text })) return [];
  return SECRET_NAME.test(name) || WEBHOOK_NAME.test(name) ? secretsIn(name, text) : secretsInFile(text);
}

/** The credentials in a config file or a connection string, as they are written there. */
export function secretsInFile(text: string): string[] {
  const settings = SETTINGS.flatMap((pattern) => [...text.matchAll(pattern)])
    .map(([, name = '', value = '']) => ({ name, value: value.replace(/\s#.*/, '').trim() }))
    .filter(isPlausible);
  const assigned = [...settings, ...assignmentsIn(text)].filter((setting) => !isReference(setting));
  return [...assigned.map(({ value }) => value), ...knownForms(text)];
}

/** What a program may take out of a secret value and print alone. */
export function partsOf(secret: string): string[] {
  const written = secretsInFile(secret);
  // The secret itself may have been found in a URL or a file.
  const read = [secret, ...written].flatMap((part) =>
    [BACKSLASH, PERCENT, ENTITY, QUOTE].map((one) => unescaped(part, one)),
  );
  // Docker's config holds user:password in base64.
  const logins = [...secret.matchAll(/"auth": ?"([\w+/=]+)"/g)].map(([, login = '']) =>
    Buffer.from(login, 'base64')
      .toString()
      .replace(/^[^:]*:/, ''),
  );
  // A line of base64 has no words.
  return [...new Set([...written, ...read, ...logins, ...randomWords(secret.replace(/^[\w+/=]+\r?$/gm, ''))])];
}

function assignmentsIn(text: string): Setting[] {
  return [...text.matchAll(ASSIGNMENT)].flatMap(({ 0: match, 1: double, 2: single, 3: bare, index }) => {
    const value = double ?? single ?? bare ?? '';
    const name = text.slice(Math.max(0, index - 12), index) + match.replace(/["']?[ \t]*[:=].*/s, '');
    const after = text.slice(index + match.length, index + match.length + 40);
    // Unquoted, a call or an index is code, and a word before others is prose.
    const isValue = !bare || (!/^[a-z_.]+[([]|^`/i.test(bare) && /^[ \t]*([;&,#"'\r\n]|\w+=|--|$)/.test(after));
    return isValue && isPlausible({ name, value }) ? { name, value } : [];
  });
}

function knownForms(text: string): string[] {
  return [
    ...[...text.matchAll(LOGIN)].flatMap(([, password = '']) => (NO_SECRET.test(password) ? [] : password)),
    ...[...text.matchAll(TOKEN)].map(([token]) => token),
    ...[...text.matchAll(WEBHOOK)].flatMap(([address]) => randomWords(address)),
    ...[...text.matchAll(PRIVATE_KEY)].map(([, body = '']) => body),
  ];
}

/** Words that nobody would choose as a name. A digest is public. */
function randomWords(text: string): string[] {
  const isRandom = (run: string) => /\d[A-Za-z]|[a-z][A-Z]{2}/.test(run);
  return (text.replace(/sha256:\w+/g, '').match(/[\w-]{16,}/g) ?? []).filter((word) =>
    word.match(/[a-z\d]{12,}/gi)?.some(isRandom),
  );
}

function isPlausible({ name, value }: Setting): boolean {
  return (
    !NO_SECRET.test(value) && !NAMES_A_SECRET.test(name) && (/pass|pwd/i.test(name) || !/^\d{1,6}\w?$/.test(value))
  );
}

function isReference({ name, value }: Setting): boolean {
  if (/existing\w*$/i.test(name)) return true;
  const mayName =
    /secret([-_.]?key)?$/i.test(name) && !/(client|jwt|app|api|session|cookie|hook)[-_.]?secret/i.test(name);
  return mayName && value.length < 254 && /^([a-z]+([-_.][a-z]+)*(-v?\d+)?|[A-Z]+(_[A-Z]+)*)$/.test(value);
}
