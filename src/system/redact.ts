export const MASK = '***';

// Masking "true" or "5432" everywhere would ruin every message and hide nothing.
const SHORTEST = 6;
const SHORTEST_IN_LOGS = 3;
const URL_LOGIN = /(\b[a-z][a-z0-9+.-]{1,20}:\/\/)[^\s/@:]*:[^\s/@]+@/gi;

// One set for the whole process: a secret stays one whichever step prints it.
const secrets = new Set<string>();
const shortSecrets = new Set<string>();
const names = new Set<string>();
const namesBySecret = new Map<string, string[]>();

/** Keeps `value` out of all later output, also line by line, in base64, and as quoted in JSON or a URL. */
export function addSecret(value: string | undefined): void {
  const trimmed = value?.trim() ?? '';
  if (!value || trimmed.length < SHORTEST_IN_LOGS) return;
  if (trimmed.length < SHORTEST) return void shortSecrets.add(trimmed);
  const bytes = Buffer.from(value);
  const lines = value.split(/\r?\n/).map((line) => line.trim());
  const quoted = [JSON.stringify(value).slice(1, -1), bytes.toString('base64'), encodeURIComponent(bytes.toString())];
  for (const form of [value, ...lines, ...quoted]) if (form.length >= SHORTEST) secrets.add(form);
}

/**
 * Marks names that ship itself prints, such as a namespace's, as public. A Secret often holds such a word, as the name
 * of a database or its user, and `Deployment/***` would only give that away.
 */
export function keepVisible(...given: (string | undefined)[]): void {
  for (const name of given) if (name && name.length >= SHORTEST) names.add(name);
  namesBySecret.clear();
}

/** Masks each secret, but for where it is part of a disclosed name. */
export function redact(text: string): string {
  return masked(text, secrets, (secret, at) => !isInName(text, secret, at));
}

/** For what a pod or a program printed. No name is spared, and a short secret is masked where it stands as a word. */
export function redactLog(text: string): string {
  const standsAlone = (secret: string, at: number) =>
    !/[a-z0-9]/i.test(text.charAt(at - 1) + text.charAt(at + secret.length));
  return masked(
    text,
    [...secrets, ...shortSecrets],
    (secret, at) => secret.length >= SHORTEST || standsAlone(secret, at),
  );
}

// All are found before any is replaced: masking one of two that overlap would leave a part of the other.
function masked(text: string, values: Iterable<string>, counts: (secret: string, at: number) => boolean): string {
  const ranges: [number, number][] = [];
  for (const secret of values) {
    for (let at = text.indexOf(secret); at >= 0; at = text.indexOf(secret, at + 1))
      if (counts(secret, at)) ranges.push([at, at + secret.length]);
  }
  let result = '';
  let done = 0;
  for (const [start, end] of ranges.sort(([a], [b]) => a - b)) {
    if (start >= done) result += text.slice(done, start) + MASK;
    done = Math.max(done, end);
  }
  return (result + text.slice(done)).replace(URL_LOGIN, `$1${MASK}@`);
}

function isInName(text: string, secret: string, at: number): boolean {
  const holders = namesBySecret.get(secret) ?? [...names].filter((name) => name.includes(secret));
  namesBySecret.set(secret, holders);
  return holders.some((name) =>
    text.slice(Math.max(0, at + secret.length - name.length), at + name.length).includes(name),
  );
}

const SECRET_NAME =
  /(^|_)(TOKEN|SECRET|PASS(WORD|WD|PHRASE)?|PGPASSWORD|DSN|(API|ACCESS|PRIVATE|SECRET|SIGNING|LICENSE|ENCRYPTION)_?KEY)$/i;

/** Conceals the variables whose names say that they are secret, since a user's step may print them. */
export function redactVariables(variables: Record<string, string | undefined>): void {
  for (const [name, value] of Object.entries(variables)) if (SECRET_NAME.test(name)) addSecret(value);
}
