import type { Api } from './api.js';
import type { Container, Pod, Volume } from './objects.js';

type Kind = 'ConfigMap' | 'Secret';
type Reference = { kind: Kind; name?: string; optional?: boolean };
type Data = Record<string, string>;

/** The container's variables, or what a kubelet says when something that they need is missing. */
export async function resolveEnv(api: Api, pod: Pod, container: Container): Promise<Data | string> {
  const env: Data = {};
  for (const { configMapRef, secretRef, prefix = '' } of container.envFrom ?? []) {
    const reference: Reference = { kind: secretRef ? 'Secret' : 'ConfigMap', ...(secretRef ?? configMapRef) };
    const data = await read(api, pod, reference);
    if (!data && !reference.optional) return notFound(reference);
    for (const [key, value] of Object.entries(data ?? {})) env[prefix + key] = value;
  }
  for (const { name = '', value = '', valueFrom } of container.env ?? []) {
    const selector = valueFrom?.secretKeyRef ?? valueFrom?.configMapKeyRef;
    if (!selector) {
      env[name] = value;
      continue;
    }
    const reference: Reference = { kind: valueFrom?.secretKeyRef ? 'Secret' : 'ConfigMap', ...selector };
    const data = await read(api, pod, reference);
    const found = data?.[selector.key ?? ''];
    if (found !== undefined) env[name] = found;
    else if (selector.optional) continue;
    else if (!data) return notFound(reference);
    else return `couldn't find key ${selector.key} in ${reference.kind} ${pod.metadata.namespace}/${selector.name}`;
  }
  return env;
}

/** What a kubelet says of the first volume that it cannot mount. It leaves out those that no container uses. */
export async function mountFailure(api: Api, pod: Pod): Promise<string | undefined> {
  const mounts = [...(pod.spec.initContainers ?? []), ...pod.spec.containers].flatMap((c) => c.volumeMounts ?? []);
  for (const volume of pod.spec.volumes ?? []) {
    // The account's own volume needs a ConfigMap that every namespace gets; asking would only cost a request a pod.
    if (volume.name?.startsWith('kube-api-access-') || !mounts.some(({ name }) => name === volume.name)) continue;
    const failed = (why: string) => `MountVolume.SetUp failed for volume "${volume.name}" : ${why}`;
    for (const source of sourcesOf(volume).filter(({ optional }) => !optional)) {
      const data = await read(api, pod, source);
      if (!data) return failed(notFound(source));
      const absent = source.items?.find(({ key = '' }) => !(key in data))?.key;
      if (absent && source.kind === 'Secret') return failed(`references non-existent secret key: ${absent}`);
      if (absent) return failed(`configmap references non-existent config key: ${absent}`);
    }
  }
  return undefined;
}

function sourcesOf({ configMap, secret, projected }: Volume): (Reference & { items?: { key?: string }[] })[] {
  const direct = { configMap, secret: secret && { ...secret, name: secret.secretName } };
  return [direct, ...(projected?.sources ?? [])].flatMap((source) => [
    ...(source.configMap ? [{ kind: 'ConfigMap' as const, ...source.configMap }] : []),
    ...(source.secret ? [{ kind: 'Secret' as const, ...source.secret }] : []),
  ]);
}

const notFound = ({ kind, name }: Reference) => `${kind.toLowerCase()} "${name}" not found`;

async function read(api: Api, pod: Pod, { kind, name }: Reference): Promise<Data | undefined> {
  const path = `/api/v1/namespaces/${pod.metadata.namespace}/${kind.toLowerCase()}s/${name}`;
  const object = await api.send<{ data?: Data; binaryData?: Data }>('GET', path);
  if (!object || kind === 'ConfigMap') return object && { ...object.binaryData, ...object.data };
  const decode = ([key, value]: [string, string]) => [key, Buffer.from(value, 'base64').toString()];
  return Object.fromEntries(Object.entries(object.data ?? {}).map(decode));
}
