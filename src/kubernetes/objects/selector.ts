import type { Field } from './field.js';

/** One condition of a label selector or a node selector. */
export type Requirement = { key: string; operator: string; values: string[] };

/** Of a plain map, as a Service's selector is. */
export function equalities(map: Field): Requirement[] {
  return map.members.map(({ key, text = '' }) => ({ key: String(key), operator: 'In', values: [text] }));
}

/** Of a selector with `matchLabels` and `matchExpressions`. */
export function requirementsOf(selector: Field): Requirement[] {
  const expressions = selector.at('matchExpressions').items.map((expression) => ({
    key: expression.at('key').text ?? '',
    operator: expression.at('operator').text ?? '',
    values: expression.at('values').items.map(({ text = '' }) => text),
  }));
  return [...equalities(selector.at('matchLabels')), ...expressions];
}

export function satisfies(labels: Field, requirements: readonly Requirement[]): boolean {
  return requirements.every(({ key, operator, values }) => {
    const { present, text = '' } = labels.at(key);
    if (operator === 'Exists' || operator === 'DoesNotExist') return present === (operator === 'Exists');
    if (operator === 'Gt') return present && Number(text) > Number(values[0]);
    if (operator === 'Lt') return present && Number(text) < Number(values[0]);
    return (present && values.includes(text)) === (operator === 'In');
  });
}

/** Finds what a selector selects without trying every item. Equal selectors get the very same list. */
export class LabelIndex<Item extends { namespace: string; labels: Field }> {
  readonly #byLabel = new Map<string, Item[]>();
  readonly #selected = new Map<string, Item[]>();

  constructor(items: readonly Item[]) {
    for (const item of items) {
      const { namespace, labels } = item;
      for (const label of [namespace, ...labels.members.map(({ key, text = '' }) => `${namespace} ${key}=${text}`)]) {
        const group = this.#byLabel.get(label);
        if (group) group.push(item);
        else this.#byLabel.set(label, [item]);
      }
    }
  }

  select(namespace: string, requirements: readonly Requirement[]): readonly Item[] {
    const id = JSON.stringify([namespace, requirements]);
    const known = this.#selected.get(id);
    if (known) return known;
    const size = (groups: Item[][]) => groups.reduce((sum, { length }) => sum + length, 0);
    const fewest = requirements
      .filter(({ operator }) => operator === 'In')
      .map(({ key, values }) => [...new Set(values)].map((value) => this.#having(`${namespace} ${key}=${value}`)))
      .reduce((best, groups) => (size(groups) < size(best) ? groups : best), [this.#having(namespace)]);
    const selected = fewest.flat().filter(({ labels }) => satisfies(labels, requirements));
    this.#selected.set(id, selected);
    return selected;
  }

  #having(label: string): Item[] {
    return this.#byLabel.get(label) ?? [];
  }
}

/** As the API server takes it in a query. */
export function selectorText(selector: Field): string {
  return requirementsOf(selector)
    .map(({ key, operator, values }) => {
      if (operator === 'Exists' || operator === 'DoesNotExist') return operator === 'Exists' ? key : `!${key}`;
      return `${key} ${operator.toLowerCase()} (${values.join(',')})`;
    })
    .join(',');
}
