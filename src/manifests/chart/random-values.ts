import type { ClusterReader } from '../../kubernetes/cluster.js';
import { type KubeObject, keyOf, refOf } from '../../kubernetes/objects/object.js';
import type { Path } from '../../system/data.js';
import { valueAt } from '../../system/data.js';
import type { Call } from '../../system/logger.js';
import { withValue } from '../../system/with-value.js';
import type { Manifest } from '../manifest.js';
import { isSecret, redactSecretValues } from '../secrets.js';
import type { Objects } from '../sources/source.js';

/** A call of a function that gives another result each time. */
export const RANDOM_FUNCTION =
  /\{\{[^}]*\b(rand(AlphaNum|Alpha|Numeric|Ascii|Bytes|Int)|uuidv4|now|shuffle|gen(CA|SelfSignedCert|SignedCert|PrivateKey)\w*|htpasswd|bcrypt|encryptAES)\b/;

const INPUTS = ['metadata', 'annotations', 'ship/inputs'];

/** Each of `manifests` as the first of two renderings has it, without the fields in which the second differs. One that either lacks is left out. */
export function agreedOn(manifests: Manifest[], renderings: Manifest[][]): Objects {
  return new Map(
    compared(manifests, renderings).map(({ manifest, object, paths }) => [
      manifest,
      paths.reduce((root, path) => withValue(root, path, undefined), object),
    ]),
  );
}

/**
 * Gives the fields in which two renderings differ their live values, where those came from the same `inputs`.
 * With other inputs they must change, since a random field may hold real settings too.
 */
export async function keepLive(
  manifests: Manifest[],
  renderings: Manifest[][],
  { inputs, cluster, namespace, signal }: Call & { inputs: string; cluster: ClusterReader; namespace: string },
): Promise<Manifest[]> {
  const varying = compared(manifests, renderings).filter(({ paths }) => paths.length > 0);
  const kept = varying.map(async ({ manifest, paths }) => {
    const { object } = manifest;
    const ref = { namespace, ...refOf(object) };
    const live = (await cluster.resource(ref, { signal })) && (await cluster.get(ref, { signal }));
    if (live && isSecret(live)) redactSecretValues(live);
    const same = valueAt(live, INPUTS) === inputs ? paths.filter((path) => valueAt(live, path) !== undefined) : [];
    const steady = same.reduce((root, path) => withValue(root, path, valueAt(live, path)), object);
    return [manifest, withValue(steady, INPUTS, inputs)] as const;
  });
  const objects = new Map(await Promise.all(kept));
  return manifests.map((manifest) => ({ ...manifest, object: objects.get(manifest) ?? manifest.object }));
}

function compared(manifests: Manifest[], renderings: Manifest[][]) {
  const [first, second] = renderings.map((all) => new Map(all.map(({ object }) => [keyOf(object), object])));
  return manifests.flatMap((manifest): { manifest: Manifest; object: KubeObject; paths: Path[] }[] => {
    const [object, other] = [first, second].map((objects) => objects?.get(keyOf(manifest.object)));
    return object && other ? [{ manifest, object, paths: differences(object, other, []) }] : [];
  });
}

function differences(value: unknown, other: unknown, path: Path): Path[] {
  if (typeof value !== 'object' || value === null) return value === other ? [] : [path];
  const entries = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
  return entries.flatMap(([step, item]) => differences(item, valueAt(other, [step]), [...path, step]));
}
