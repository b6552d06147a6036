import { FAILSAFE_SCHEMA, Type } from 'js-yaml';
import { plainValue } from './scalars.js';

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
