import { Field } from '../../../kubernetes/objects/field.js';
import { groupOf, type KubeObject, type ObjectRef } from '../../../kubernetes/objects/object.js';
import { podTemplatePath } from '../../../kubernetes/objects/pods.js';
import type { Path } from '../../../system/data.js';
import type { Release } from '../release.js';

// Where the usual operators name the Secret that they make, if not after their own object.
const SECRET_NAMES: Path[] = [
  ['spec', 'secretName'],
  ['spec', 'target', 'name'],
  ['spec', 'destination', 'name'],
  ['spec', 'writeConnectionSecretToRef', 'name'],
  ['metadata', 'annotations', 'service.beta.openshift.io/serving-cert-secret-name'],
];
const MAKES_SECRETS = /Secret|^Certificate$/;
// These describe pods that exist already, or make nothing but a Secret.
const MAKES_NOTHING_ELSE = /Secret|(Issuer|Certificate|Monitor|Rule|Route|Policy|VirtualService|Class)$/;

const isCustom = (object: KubeObject) => /\./.test(groupOf(object)) && !groupOf(object).endsWith('.k8s.io');

/** Whether the release has a custom resource whose operator may make pods, volumes or ConfigMaps. */
export const hasOperator = ({ objects }: Release) =>
  objects.some((object) => isCustom(object) && !MAKES_NOTHING_ELSE.test(object.kind) && !podTemplatePath(object));

/** Tells whether something in the release says that it makes an object. */
export function promisedBy(release: Release): (ref: ObjectRef) => boolean {
  const secrets = new Set<string>();
  for (const object of release.objects) {
    const root = Field.of(object);
    const names = [
      ...SECRET_NAMES.map((path) => root.at(...path)),
      ...root.at('spec', 'secretObjects').items.map((secret) => secret.at('secretName')),
    ].flatMap(({ text }) => text ?? []);
    if (names.length === 0 && isCustom(object) && MAKES_SECRETS.test(object.kind)) names.push(object.metadata.name);
    for (const name of names) secrets.add(`${release.refOf(object).namespace}/${name}`);
  }
  // As the Jobs that make a webhook's certificate do.
  for (const { type, namespace, containers } of release.workloads) {
    if (type !== 'Job.batch') continue;
    for (const { text = '' } of containers.flatMap((container) => container.at('args').items))
      if (text.startsWith('--secret-name=')) secrets.add(`${namespace}/${text.slice(text.indexOf('=') + 1)}`);
  }
  return ({ kind, namespace, name }) => kind === 'Secret' && secrets.has(`${namespace}/${name}`);
}
