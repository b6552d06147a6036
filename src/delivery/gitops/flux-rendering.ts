import { hasStatus } from '../../kubernetes/cluster.js';
import { nameOf } from '../../kubernetes/objects/object.js';
import { assign, mergeValues, parsePath, readValues, type Values } from '../../manifests/chart/values.js';
import { isSecret, redactSecretValues } from '../../manifests/secrets.js';
import type { ControllerValues } from '../../manifests/sources/source.js';
import type { Rendering } from '../rendering.js';
import type { ControllerReader } from './application.js';
import type { DataReference, FluxObject } from './flux-status.js';
import { kustomized, substituted } from './transform.js';

type Reading = { cluster: ControllerReader; warnings: string[] };

/** A Kustomization's own patches, images and variables. */
export async function transformOf(
  { spec = {}, metadata }: FluxObject,
  reading: Reading,
): Promise<Rendering['transform']> {
  const { namePrefix, nameSuffix, images, patches, postBuild } = spec;
  if (!(namePrefix || nameSuffix || images || patches || postBuild)) return undefined;
  const read = await Promise.all(
    (postBuild?.substituteFrom ?? []).map((from) => dataOf(from, metadata.namespace, reading)),
  );
  const variables = Object.assign({}, ...read, postBuild?.substitute);
  return async (manifests, call) =>
    substituted(
      await kustomized(manifests, { namePrefix, nameSuffix, images, patches }, call),
      variables,
      !read.includes(undefined),
    );
}

export async function valuesOf(release: FluxObject, reading: Reading): Promise<ControllerValues> {
  const { values: inline = {}, valuesFrom = [] } = release.spec ?? {};
  let referenced: Values = {};
  for (const { valuesKey = 'values.yaml', targetPath, ...from } of valuesFrom) {
    const value = (await dataOf(from, release.metadata.namespace, reading))?.[valuesKey];
    if (value === undefined) continue;
    referenced = targetPath
      ? assign(referenced, [{ path: parsePath(targetPath), value }])
      : mergeValues(referenced, readValues(value, `${from.kind}/${from.name}`));
  }
  return { owner: nameOf(release), inline, referenced };
}

/** Undefined where ship may not read it. */
async function dataOf(
  { kind = '', name = '' }: DataReference,
  namespace: string | undefined,
  { cluster, warnings }: Reading,
) {
  try {
    const object = await cluster.get({ apiVersion: 'v1', kind, namespace, name });
    const data: Record<string, string> = Object(object?.data);
    if (!object || !isSecret(object)) return data;
    redactSecretValues(object);
    return Object.fromEntries(
      Object.entries(data).map(([key, value]) => [key, Buffer.from(value, 'base64').toString()]),
    );
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    warnings.push(`takes values from ${kind}/${name}, which this user may not read, so ship renders without them`);
    return undefined;
  }
}
