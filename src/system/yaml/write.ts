import { DEFAULT_SCHEMA, dump, Type } from 'js-yaml';
import { plainValue } from './schema.js';

// Text is quoted where either standard YAML or kubectl would take it for something else.
const schema = DEFAULT_SCHEMA.extend({
  implicit: [new Type('tag:ship:ambiguous', { kind: 'scalar', resolve: (text: string) => plainValue(text) !== text })],
});

/** One document, which kubectl reads back to `value`. */
export function writeYaml(value: unknown, { sortKeys = false } = {}): string {
  return dump(value, { schema, sortKeys, lineWidth: -1, noRefs: true, skipInvalid: true, quotingType: '"' });
}
