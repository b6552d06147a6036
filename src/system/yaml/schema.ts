import { FAILSAFE_SCHEMA, Type } from 'js-yaml';

// kubectl reads neither YAML 1.1 nor 1.2: it has 1.1's booleans and octals, but no base 60, and dates stay text.

const spelled = (words: string, value: boolean | number | null) =>
  words.split(' ').map((word) => [word, value] as const);

const WORDS = new Map([
  ...spelled('y Y yes Yes YES true True TRUE on On ON', true),
  ...spelled('n N no No NO false False FALSE off Off OFF', false),
  ...spelled('~ null Null NULL', null),
  ...spelled('.nan .NaN .NAN', Number.NaN),
  ...spelled('.inf .Inf .INF +.inf +.Inf +.INF', Infinity),
  ...spelled('-.inf -.Inf -.INF', -Infinity),
]);

const INTEGER = /^([-+]?)(0x[\da-f]+|0o?[0-7]+|0b[01]+|0|[1-9]\d*)$/i;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;
const FRACTION = /^\.\d+(_\d+)*(e[-+]?\d+(_\d+)*)?$/i;
const NUMBER_START = /^[-+.\d]/;

/** What an unquoted scalar means. An integer that a number would not print back exactly is a bigint. */
export function plainValue(text: string): string | number | bigint | boolean | null {
  const word = text.length <= 5 ? WORDS.get(text) : undefined;
  if (word !== undefined) return word;
  if (!NUMBER_START.test(text) || (text[0] === '.' && !FRACTION.test(text))) return text;
  const digits = text.replaceAll('_', '');
  const integer = integerOf(digits);
  if (integer !== undefined) return integer;
  // A float that overflows, such as the commit 12e4567, is text.
  return FLOAT.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) + 0 : text;
}

function integerOf(digits: string): number | bigint | undefined {
  const [, sign, magnitude] = INTEGER.exec(digits.replace(/^0b([-+])/, '$10b')) ?? [];
  if (!magnitude) return undefined;
  const literal = magnitude.replace(/^0(?=\d)/, '0o');
  if (Number(literal) > 2 ** 64) return undefined;
  const value = sign === '-' ? -BigInt(literal) : BigInt(literal);
  if (value >= 2n ** 64n || value < -(2n ** 63n) || (sign && value >= 2n ** 63n)) return undefined;
  return String(Number(value)) === String(value) ? Number(value) : value;
}

/** Starts what an unquoted `<<` is read as. The parser's own merging ranks keys differently from kubectl's. */
export const MERGE = '\0<<';
let merges = 0;

const plain = new Type('tag:ship:plain', {
  kind: 'scalar',
  // Numbered, as one map may hold several.
  construct: (text: string) => (text === '<<' ? `${MERGE}${merges++}` : plainValue(text)),
});

const tagged = (name: string, fits: (value: unknown) => boolean) =>
  new Type(`tag:yaml.org,2002:${name}`, {
    kind: 'scalar',
    resolve: (text: string | null) => fits(plainValue(text || 'null')),
    construct: (text: string | null) => plainValue(text || 'null'),
  });

const isNumber = (value: unknown) => typeof value === 'number' || typeof value === 'bigint';

/** The meaning that kubectl gives to scalars and tags. It ignores tags that it does not know. */
export const KUBECTL_SCHEMA = FAILSAFE_SCHEMA.extend({
  implicit: [plain],
  explicit: [
    tagged('null', (value) => value === null),
    tagged('bool', (value) => typeof value === 'boolean'),
    tagged('int', (value) => isNumber(value) && Number.isInteger(Number(value))),
    tagged('float', isNumber),
    new Type('tag:yaml.org,2002:binary', {
      kind: 'scalar',
      construct: (text: string | null) => Buffer.from(text ?? '', 'base64').toString(),
    }),
    ...(['scalar', 'sequence', 'mapping'] as const).map(
      (kind) => new Type('', { kind, multi: true, construct: (data: unknown) => data ?? '' }),
    ),
  ],
});
