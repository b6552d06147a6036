import { Field } from '../../kubernetes/objects/field.js';
import type { KubeObject } from '../../kubernetes/objects/object.js';
import { nearest } from '../../system/nearest.js';
import type { Rule } from './rule.js';

const annotationOf = (object: KubeObject) => Field.of(object).at('metadata', 'annotations', 'ship/lint-ignore');

/** The names of the rules that an object waives. */
export const waiversOf = (object: KubeObject): string[] => annotationOf(object).text?.match(/[^\s,]+/g) ?? [];

export function remedyForRule(name: string, known: readonly string[]): string {
  const meant = nearest(name, known);
  return meant ? `Did you mean "${meant}"?` : 'See the names with ship lint --rules.';
}

export const unknownWaiver = (others: readonly Rule[]): Rule => ({
  name: 'unknown-waiver',
  severity: 'warning',
  summary: 'A waiver names no rule',
  *check({ objects }) {
    const known = [...others.map(({ name }) => name), this.name];
    for (const object of objects)
      for (const name of waiversOf(object).filter((name) => !known.includes(name)))
        yield {
          at: annotationOf(object),
          message: `waives "${name}", which is no rule, so nothing is waived`,
          remedy: remedyForRule(name, known),
        };
  },
});
