import type { KubeObject } from '../../kubernetes/objects/object.js';
import { conditionOf } from '../../kubernetes/objects/status.js';
import { valuesAt } from '../../system/json-path.js';
import { type Signal, statusIs, unmet } from './conventions.js';

type Scalar = string | number | boolean;
export type Test =
  { condition: string; status?: string; reason?: string } | { path: string; equals: Scalar | Scalar[] };

/** Every test of `ready` must pass; one of `failed` is enough. */
export type Rule = { ready: Test[]; failed?: Test[] };

export function signalsBy({ ready, failed = [] }: Rule, object: KubeObject): Signal[] {
  const conditionFor = (test: Test) => ('condition' in test ? conditionOf(object, test.condition) : undefined);
  const signal = (state: Signal['state'], test: Test): Signal => {
    return { state, text: `has ${describe(test)}`, condition: conditionFor(test) };
  };
  // A reason for failure mostly stands on a condition that is False, so there it needs no status beside it.
  return [
    ...failed.filter((test) => passes(test, object, 'some')).map((test) => signal('failed', test)),
    ...ready.map((test): Signal => {
      if (passes('condition' in test ? { status: 'True', ...test } : test, object, 'every'))
        return signal('ready', test);
      const condition = conditionFor(test);
      const state = unmet(condition && statusIs(condition, 'False') ? condition.reason : undefined);
      return { state, text: `does not have ${describe(test)}${actual(test, object)}`, condition };
    }),
  ];
}

/** `many`: which of the values must be equal, where a path finds several. */
export function passes(test: Test, object: KubeObject, many: 'some' | 'every'): boolean {
  if ('path' in test) {
    const [found, wanted] = [valuesAt(object, test.path), [test.equals].flat().map(String)];
    return found.length > 0 && found[many]((value) => wanted.includes(textOf(value)));
  }
  const { reason, status = reason ? undefined : 'True' } = test;
  const condition = conditionOf(object, test.condition);
  return Boolean(condition && (!status || statusIs(condition, status)) && (!reason || condition.reason === reason));
}

export function describe(test: Test): string {
  if ('path' in test) return `${test.path}=${[test.equals].flat().join(' or ')}`;
  const { condition, reason, status = reason ? undefined : 'True' } = test;
  return `${condition}${status ? `=${status}` : ''}${reason ? ` with the reason ${reason}` : ''}`;
}

function actual(test: Test, object: KubeObject): string {
  if (!('path' in test)) return '';
  const found = valuesAt(object, test.path).map((value) => JSON.stringify(value));
  return ` (found ${found.join(', ') || 'nothing'})`;
}

function textOf(value: unknown): string {
  return typeof value === 'object' ? JSON.stringify(value) : String(value);
}
