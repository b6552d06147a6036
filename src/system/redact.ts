import { Base64Set } from './secrets/base64.js';
import { findThroughEscapes } from './secrets/escapes.js';
import { partsOf, secretsInFile } from './secrets/recognize.js';
import { type Range, StringSet } from './secrets/string-set.js';

export const MASK = '***';
export const LONGEST_LINE = 8192;

// Masking "true" or "5432" everywhere would ruin every message and hide nothing.
const SHORTEST = 6;
const SHORTEST_IN_LOGS = 3;
const SETTING =
  /^(true|false|yes|off|null|none|enabled?|disabled?|required?|debug|info|warn(ing)?|error|https?|tcp|utf-?8|localhost|127\.0\.0\.1|0\.0\.0\.0|default|production|staging|development)$/i;
// Each is somebody's password, and also in the name of an image, a key or a user.
const COMMON_WORD = /^(postgres(ql)?|mariadb|mongodb|rabbitmq|elastic|grafana|keycloak|password|secret|database)$/i;
// Lines that many files have: a heading, a switch, the frame of a certificate.
const STRUCTURE =
  /^([a-z_.-]{1,24}:( [{[|>]-?| (true|false))?|"[\w.-]{1,24}": [{[]|-----[A-Z ]+-----|apiVersion: v1)$/i;
const AFTER_SECRET_KEY = /(pass(word|wd|phrase)?|pwd|secret|token)["']?[ \t]*[:=][ \t]*["']?$/i;
const URL_LOGIN = /(\b[a-z][a-z0-9+.-]{1,20}:\/\/)[^\s/@:]*:[^\s/@]+@/gi;

// One set for the whole process: a secret stays one whichever step prints it.
const added = new Set<string>();
const secrets = new StringSet(SHORTEST);
const weakSecrets = new StringSet(SHORTEST_IN_LOGS);
const encoded = new Base64Set();
const names = new StringSet(SHORTEST);

/** Keeps `value` out of all later output: also its lines and the credentials inside it, escaped or in base64. */
export function addSecret(value: string | Buffer | undefined): void {
  const text = value?.toString().trim() ?? '';
  if (added.has(text)) return;
  added.add(text);
  // Bytes that are no text are only ever printed in base64.
  if (Buffer.isBuffer(value) && text.includes('\uFFFD') && value.length >= SHORTEST) encoded.add(value);
  for (const part of new Set([text, ...partsOf(text)])) addValue(part);
}

function addValue(value: string): void {
  if (SETTING.test(value)) return;
  if (value.length >= SHORTEST) encoded.add(Buffer.from(value));
  if (value.length < SHORTEST || COMMON_WORD.test(value)) return void weakSecrets.add(value);
  secrets.add(value);
  // As in a query.
  secrets.add(value.replaceAll(' ', '+'));
  for (const line of value.split(/[\r\n]+/).map((one) => one.trim()))
    if (![STRUCTURE, SETTING, COMMON_WORD].some((pattern) => pattern.test(line))) secrets.add(line);
}

/**
 * Marks names that ship itself prints, such as a namespace's, as public. A Secret often holds such a word, as the name
 * of a database or its user, and `Deployment/***` would only give that away.
 */
export function keepVisible(...given: (string | undefined)[]): void {
  for (const name of given) if (name) names.add(name);
}

/** Masks each secret, but for where it is part of a public name. A weak one is masked where it stands as a password. */
export function redact(text: string): string {
  return maskRanges(text, findThroughEscapes(text, findInMessage));
}

/** For what a pod or a program printed. No name is spared, a weak secret is masked as a word, and long lines are cut. */
export function redactLog(text: string): string {
  const shown = text.length > LONGEST_LINE ? text.split('\n').map(cutLine).join('\n') : text;
  return maskRanges(shown, findThroughEscapes(shown, findInLog));
}

/** Never cuts through a secret: its first half would no longer be recognized. */
export function cutLine(line: string): string {
  if (line.length <= LONGEST_LINE) return line;
  const mark = '… (line cut)';
  const at = LONGEST_LINE - mark.length - MASK.length;
  const logins = [...line.matchAll(URL_LOGIN)].map(({ 0: login, index }): Range => [index, index + login.length]);
  const across = merged([...findThroughEscapes(line, findInLog), ...logins]).find(([from, to]) => from < at && at < to);
  return (across ? line.slice(0, across[0]) + MASK : line.slice(0, at)) + mark;
}

function findInMessage(text: string): Range[] {
  const isPassword = ([start, end]: Range) => {
    const before = text.slice(Math.max(0, start - 40), start);
    // A variable's value stands apart from its name.
    const isValue = end - start >= SHORTEST && (end - start === text.length || /\bvalue: ["']?$/.test(before));
    return isValue || AFTER_SECRET_KEY.test(before);
  };
  const found = secrets.find(text).concat(weakWords(text).filter(isPassword));
  const inName = new Uint8Array(found.length > 0 ? text.length : 0);
  if (found.length > 0) for (const [start, end] of names.find(text)) inName.fill(1, start, end);
  return found.filter(([start, end]) => inName.subarray(start, end).includes(0)).concat(encoded.find(text));
}

function findInLog(text: string): Range[] {
  return secrets.find(text).concat(weakWords(text), encoded.find(text));
}

function weakWords(text: string): Range[] {
  return weakSecrets.find(text).filter(([start, end]) => !/[a-z0-9]/i.test(text.charAt(start - 1) + text.charAt(end)));
}

// All are found before any is replaced: masking one of two that overlap would leave a part of the other.
export function maskRanges(text: string, ranges: Range[]): string {
  let result = '';
  let done = 0;
  for (const [start, end] of merged(ranges)) {
    result += text.slice(done, start) + MASK;
    done = end;
  }
  return (result + text.slice(done)).replace(URL_LOGIN, `$1${MASK}@`);
}

function merged(ranges: Range[]): Range[] {
  const apart: Range[] = [];
  for (const [start, end] of ranges.sort(([a], [b]) => a - b)) {
    const last = apart.at(-1);
    if (last && start < last[1]) last[1] = Math.max(last[1], end);
    else apart.push([start, end]);
  }
  return apart;
}

const SECRET_NAME =
  /(^|_)(TOKEN|SECRET|PASS(WORD|WD|PHRASE)?|PGPASSWORD|MYSQL_PWD|DSN|WEB_?HOOK(_UR[LI])?|CONNECTION_?STRING|(API|ACCESS|PRIVATE|SECRET|SIGNING|LICENSE|ENCRYPTION)_?KEY|AUTH_CONFIG)$/i;

/** Masks the variables whose names say that they are secret, and the credentials in others: a step may print them. */
export function redactVariables(variables: Record<string, string | undefined>): void {
  for (const [name, value = ''] of Object.entries(variables)) {
    if (SECRET_NAME.test(name)) addSecret(value);
    // Not in prose, such as a commit's message.
    else if (!/^[^{].*\s/s.test(value)) for (const secret of secretsInFile(value)) addSecret(secret);
  }
}
