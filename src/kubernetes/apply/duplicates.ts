import { isRecord } from '../../system/data.js';
import type { KubeObject } from '../objects/object.js';
import { type Container, containersOf, podTemplateOf } from '../objects/pods.js';

type Variable = NonNullable<Container['env']>[number];

/**
 * A server-side apply refuses a list that has a key twice, which `kubectl apply` takes. This gives the same pods with
 * each key once, and names the keys.
 */
export function withoutDuplicates(original: KubeObject): { object: KubeObject; repeated: string[] } {
  const repeated: string[] = [];
  if (!podTemplateOf(original)) return { object: original, repeated };
  const object = structuredClone(original);
  function once<Item>(
    list: Item[] | undefined,
    keyOf: (item: Item) => string,
    merge: (earlier: Item, later: Item, index: number) => unknown,
  ) {
    if (!Array.isArray(list) || !list.every(isRecord)) return;
    const items: Item[] = list;
    for (let index = 0; index < items.length; index++) {
      const earlier = items[index] as Item;
      const later = items.slice(index + 1).find((item) => keyOf(item) === keyOf(earlier));
      if (!later || !merge(earlier, later, index)) continue;
      repeated.push(keyOf(earlier));
      items.splice(index--, 1);
    }
  }
  const template = podTemplateOf(object);
  once(
    template?.spec?.imagePullSecrets,
    ({ name }) => `the pull secret ${name}`,
    () => true,
  );
  once(
    template?.spec?.hostAliases,
    ({ ip }) => `the host alias ${ip}`,
    (earlier, later) => Object.assign(later, { hostnames: [...(earlier.hostnames ?? []), ...(later.hostnames ?? [])] }),
  );
  for (const { env, ports } of containersOf(template)) {
    once(
      env,
      ({ name }) => `the variable ${name}`,
      (earlier, later, index) => expand(earlier, env?.slice(index + 1, env.indexOf(later) + 1) ?? []),
    );
    // A Service may lead to either name, so two names cannot become one.
    once(
      ports,
      ({ containerPort, protocol = 'TCP' }) => `the port ${containerPort}/${protocol}`,
      (earlier, later) =>
        (earlier.name ?? later.name) === (later.name ?? earlier.name) && Object.assign(later, { ...earlier, ...later }),
    );
  }
  return { object: repeated.length > 0 ? object : original, repeated };
}

/** Writes a variable's value into the references that would lose it. False where only the node knows the value. */
function expand({ name, value = '', valueFrom }: Variable, readers: Variable[]): boolean {
  const using = readers.filter((reader) => String(reader.value).includes(`$(${name})`));
  if (valueFrom) return using.length === 0;
  for (const reader of using) reader.value = reader.value?.split(`$(${name})`).join(value);
  return true;
}
