import type { ClusterReader } from '../../kubernetes/cluster.js';
import { type KubeObject, keyOf, refOf } from '../../kubernetes/objects/object.js';
import { type Path, valueAt, withValue } from '../../system/data.js';
import type { Call } from '../../system/logger.js';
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

type Keeping = Call & { inputs: string; keepsPasswords: boolean; cluster: ClusterReader; namespace: string };

/**
 * Gives the fields in which two renderings differ their live values, where those came from the same `inputs`. With other
 * inputs such a field may hold a changed setting too, so only the passwords in it are put back.
 */
export async function keepLive(
  manifests: Manifest[],
  renderings: Manifest[][],
  { inputs, keepsPasswords, cluster, namespace, signal }: Keeping,
): Promise<Manifest[]> {
  const varying = compared(manifests, renderings).filter(({ paths }) => paths.length > 0);
  const found = await Promise.all(
    varying.map(async (one) => {
      const ref = { namespace, ...refOf(one.manifest.object) };
      const live = (await cluster.resource(ref, { signal })) && (await cluster.get(ref, { signal }));
      if (live && isSecret(live)) redactSecretValues(live);
      return { ...one, live };
    }),
  );
  const passwords = found.flatMap(({ manifest, object, other, paths, live }) =>
    paths.flatMap((path) => {
      const [drawn = '', kept = '', one = '', two = ''] = [manifest.object, live, object, other].map((root) =>
        textAt(root, path),
      );
      const isRandom = [...one].filter((letter, at) => letter !== two[at]).length > one.length / 2;
      // What every draw has is the chart's own text, and may be a setting that has changed.
      const fixed = [...drawn].map((letter, at) =>
        letter !== one[at] || letter !== two[at] ? ' ' : letter === kept[at] ? '=' : '!',
      );
      const hasChanged = fixed
        .join('')
        .split(' ')
        .some((run) => run.length > 2 && run.includes('!'));
      const isPassword =
        isSecret(object) && isRandom && !hasChanged && /^.{4,128}$/.test(drawn) && kept.length === drawn.length;
      return keepsPasswords && isPassword ? [{ drawn, kept }] : [];
    }),
  );
  const objects = new Map(
    found.map(({ manifest, paths, live }) => {
      const steady = paths.reduce((root, path) => {
        const earlier = valueAt(live, INPUTS) === inputs ? valueAt(live, path) : undefined;
        const text = textAt(root, path);
        const restored = passwords.reduce((whole, { drawn, kept }) => whole?.split(drawn).join(kept), text);
        if (earlier === undefined && restored === text) return root;
        return withValue(root, path, earlier ?? (isEncoded(root, path) ? btoa(restored ?? '') : restored));
      }, manifest.object);
      return [manifest, withValue(steady, INPUTS, inputs)];
    }),
  );
  return manifests.map((manifest) => ({ ...manifest, object: objects.get(manifest) ?? manifest.object }));
}

const isEncoded = (object: KubeObject, path: Path) => isSecret(object) && path[0] === 'data';

function textAt(object: KubeObject | undefined, path: Path): string | undefined {
  const value = valueAt(object, path);
  if (!object || typeof value !== 'string') return undefined;
  return isEncoded(object, path) ? Buffer.from(value, 'base64').toString('latin1') : value;
}

function compared(manifests: Manifest[], renderings: Manifest[][]) {
  const [first, second] = renderings.map((all) => new Map(all.map(({ object }) => [keyOf(object), object])));
  return manifests.flatMap(
    (manifest): { manifest: Manifest; object: KubeObject; other: KubeObject; paths: Path[] }[] => {
      const [object, other] = [first, second].map((objects) => objects?.get(keyOf(manifest.object)));
      return object && other ? [{ manifest, object, other, paths: differences(object, other, []) }] : [];
    },
  );
}

function differences(value: unknown, other: unknown, path: Path): Path[] {
  if (typeof value !== 'object' || value === null) return value === other ? [] : [path];
  const entries = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
  return entries.flatMap(([step, item]) => differences(item, valueAt(other, [step]), [...path, step]));
}
