export const MASK = '***';

// Masking "true" or "5432" everywhere would ruin every message and hide nothing.
const SHORTEST = 6;
const URL_LOGIN = /(\b[a-z][a-z0-9+.-]{1,20}:\/\/)[^\s/@:]*:[^\s/@]+@/gi;

// One set for the whole process: a secret stays one whichever step prints it.
const secrets = new Set<string>();
let longestFirst: string[] | undefined;

/** Keeps `value` out of all later output, also line by line, in base64 and as quoted in JSON. */
export function conceal(value: string | undefined): void {
  if (!value || value.trim().length < SHORTEST) return;
  const lines = value.split(/\r?\n/).map((line) => line.trim());
  for (const form of [value, ...lines, JSON.stringify(value).slice(1, -1), Buffer.from(value).toString('base64')]) {
    if (form.length >= SHORTEST) secrets.add(form);
  }
  longestFirst = undefined;
}

export function redact(text: string): string {
  longestFirst ??= [...secrets].sort((a, b) => b.length - a.length);
  let result = text.replace(URL_LOGIN, `$1${MASK}@`);
  for (const secret of longestFirst) result = result.replaceAll(secret, MASK);
  return result;
}

const SECRET_NAME = /(^|_)(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|(API|ACCESS|PRIVATE|SECRET)_?KEY)$/i;

/** Conceals the variables whose names say that they are secret, since a user's step may print them. */
export function concealVariables(variables: Record<string, string | undefined>): void {
  for (const [name, value] of Object.entries(variables)) if (SECRET_NAME.test(name)) conceal(value);
}
