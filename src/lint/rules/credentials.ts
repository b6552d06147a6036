import { Field } from '../../kubernetes/objects/field.js';
import { type KubeObject, typeOf } from '../../kubernetes/objects/object.js';
import { podTemplatePath } from '../../kubernetes/objects/pods.js';
import { addSecret } from '../../system/redact.js';
import { secretsIn } from '../../system/secrets/recognize.js';

/** `name` is the ConfigMap's key or the variable's name. `values` are the secret parts of its text. */
export type Credential = { at: Field; name: string; values: string[] };

/** The credentials in a ConfigMap, or in the literal `env` values of a workload. */
export function credentialsIn(object: KubeObject): Credential[] {
  return settingsOf(object).flatMap(({ at, name }) => {
    const values = at.text ? secretsIn(name, at.text) : [];
    return values.length > 0 ? { at, name, values } : [];
  });
}

/** Keeps them out of all later output, diffs included. */
export function redactCredentials(objects: readonly KubeObject[]): void {
  for (const { values } of objects.flatMap(credentialsIn)) for (const value of values) addSecret(value);
}

function settingsOf(object: KubeObject): Omit<Credential, 'values'>[] {
  const root = Field.of(object);
  if (typeOf(object) === 'ConfigMap') return root.at('data').members.map((at) => ({ at, name: String(at.key) }));
  const template = podTemplatePath(object);
  return (template ? ['initContainers', 'containers'] : [])
    .flatMap((list) => root.at(...(template ?? []), 'spec', list).items)
    .flatMap((container) => container.at('env').items)
    .map((variable) => ({ at: variable.at('value'), name: variable.at('name').text ?? '' }));
}
