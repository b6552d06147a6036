import fc from 'fast-check';

const ALPHANUMERIC = [...'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789'];
const pieceOf = (characters, minLength, maxLength) =>
  fc.string({ unit: fc.noBias(fc.constantFrom(...characters)), minLength, maxLength, size: 'max' });

/** Two random halves, by which a leak is told, around what programs escape. */
export const passwords = fc
  .tuple(pieceOf(ALPHANUMERIC, 10, 10), pieceOf([...`"'\\/<>&%+=@:;!*( é€😀`], 0, 4), pieceOf(ALPHANUMERIC, 10, 70))
  .map(([first, odd, last]) => ({ value: first + odd + last, halves: [first, last] }));

const base64 = (text) => Buffer.from(text).toString('base64');
const hex = (code, width) => code.toString(16).padStart(width, '0');
const escaping = (pattern, write) => (text) => JSON.stringify(text).replace(pattern, (one) => write(one.charCodeAt(0)));
const wrap = (width) => (text) => text.replace(new RegExp(`.{${width}}`, 'g'), '$&\n');
const xml = (text) => text.replace(/[<>&"']/g, (one) => `&#${one.charCodeAt(0)};`);

/** How programs print a text. */
export const FORMS = {
  plain: (text) => text,
  json: (text) => JSON.stringify(text),
  "Go's JSON": escaping(/[<>&]/g, (code) => `\\u${hex(code, 4)}`),
  ".NET's JSON": escaping(/[+'<>&\u0080-\uffff]/g, (code) => `\\u${hex(code, 4).toUpperCase()}`),
  "PHP's JSON": escaping(/\//g, () => '\\/'),
  'JSON in JSON': (text) => JSON.stringify(JSON.stringify(text)),
  url: encodeURIComponent,
  query: (text) => String(new URLSearchParams({ q: text })),
  'JSON in a URL': (text) => encodeURIComponent(JSON.stringify(text)),
  html: xml,
  shell: (text) => `'${text.replaceAll("'", "'\\''")}'`,
  base64,
  base64url: (text) => Buffer.from(text).toString('base64url'),
  'base64 in a URL': (text) => encodeURIComponent(base64(text)),
  'base64 at 76 columns': (text) => wrap(76)(base64(text)),
  'base64 at 64 columns': (text) => wrap(64)(base64(text)),
};

/** Files and addresses that hold a password. */
export const HOLDERS = {
  whole: (value) => value,
  url: (value) => `postgres://shop:${encodeURIComponent(value)}@db/shop`,
  properties: (value) => `user=shop\ndb.password=${value}\npool=4\n`,
  json: (value) => JSON.stringify({ user: 'shop', password: value }),
  yaml: (value) => `db:\n  password: '${value.replaceAll("'", "''")}'\n`,
  xml: (value) => `<server><password>${xml(value)}</password></server>`,
  docker: (value) => JSON.stringify({ auths: { 'registry.example.com': { auth: base64(`shop:${value}`) } } }),
};

/** The halves of which eight characters can be read in `text`, or decoded from it. */
export function leaked(text, secrets) {
  const runs = text.replace(/%(2B|2F|3D)/g, decodeURIComponent).match(/[\w+/-]{8,}/g) ?? [];
  const decoded = runs.flatMap((run) => [0, 1, 2, 3].map((shift) => Buffer.from(run.slice(shift), 'base64')));
  const all = [text, ...decoded].join('\n');
  return secrets
    .flatMap(({ halves }) => halves)
    .filter((half) => [...half.slice(7)].some((_, at) => all.includes(half.slice(at, at + 8))));
}
