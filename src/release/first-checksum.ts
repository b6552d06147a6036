import { isDeepStrictEqual } from 'node:util';
import { hasStatus } from '../cluster/cluster.js';
import { type KubeObject, keyOf, type ObjectRef, refOf } from '../objects/object.js';
import { podTemplateOf } from '../objects/pods.js';
import type { ReadContext } from './context.js';
import { isWithin } from './drift.js';

/** Whether a workload gets its first checksum now. Adding it restarts the pods, so a running one waits for a restart that is due anyway. */
export function firstChecksumRule(
  context: ReadContext,
): (workload: KubeObject, uses: KubeObject[]) => Promise<boolean> {
  const readLive = batched(context);
  return async (workload, uses) => {
    const [live, ...configuration] = await Promise.all([workload, ...uses].map(readLive));
    const running = live && podTemplateOf(live);
    if (!running || running.metadata?.annotations?.['checksum/config'] !== undefined) return true;
    const content = (object?: KubeObject) => ['data', 'binaryData', 'spec'].map((field) => object?.[field] ?? {});
    return (
      !isWithin(podTemplateOf(workload), running) ||
      uses.some((used, index) => !isDeepStrictEqual(content(used), content(configuration[index])))
    );
  };
}

// Asked for together, a kind's objects come in one list.
function batched(context: ReadContext): (object: KubeObject) => Promise<KubeObject | undefined> {
  let batch: { refs: ObjectRef[]; found: Promise<Map<string, KubeObject>> } | undefined;
  const read = async (refs: ObjectRef[]) => {
    await new Promise(setImmediate);
    batch = undefined;
    const [cluster, live] = await Promise.all([context.cluster(), context.live()]);
    const served = await Promise.all(refs.map((ref) => cluster.resource(ref, context)));
    // What cannot be read is for validate to report, along with every other missing permission.
    return live
      .find(
        refs.filter((_ref, index) => served[index]),
        context,
      )
      .catch((error: unknown) => (hasStatus(error, 403) ? new Map() : Promise.reject(error)));
  };
  return async (object) => {
    const ref = { ...refOf(object), namespace: object.metadata.namespace || (await context.namespace()) };
    if (!batch) {
      const refs: ObjectRef[] = [];
      batch = { refs, found: read(refs) };
    }
    batch.refs.push(ref);
    return (await batch.found).get(keyOf(ref));
  };
}
