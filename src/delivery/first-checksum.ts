import { isEmpty } from '../kubernetes/apply/drift.js';
import { dryRunApply } from '../kubernetes/apply/dry-run.js';
import type { ClusterReader } from '../kubernetes/cluster.js';
import { type KubeObject, keyOf, type ObjectRef, refOf } from '../kubernetes/objects/object.js';
import { hashFor, hashOf } from '../kubernetes/objects/ownership-labels.js';
import { podTemplateOf } from '../kubernetes/objects/pods.js';
import type { BumpInput } from '../manifests/bump.js';
import { CHECKSUM } from '../manifests/checksum.js';
import { batched } from '../system/batch.js';
import { canonicalJson, isRecord } from '../system/data.js';
import type { Call } from '../system/logger.js';
import { memoizeWeakly } from '../system/once.js';
import type { LiveObjects } from './live.js';
import { settled } from './placement.js';

/** Whether a workload gets its first checksum now. Adding it restarts the pods, so a running one waits for a restart that is due anyway. */
export function firstChecksumRule(
  cluster: ClusterReader,
  objects: LiveObjects,
  namespace: string,
  call: Call,
): BumpInput['firstChecksum'] {
  // Asked for together, a kind's objects come in one list.
  const look = batched((refs: ObjectRef[]) => objects.look(refs, call));

  async function changes(object: KubeObject, part: (object: KubeObject) => unknown): Promise<boolean> {
    const wanted = settled(object, object.metadata.namespace || namespace);
    const live = (await look(refOf(wanted))).get(keyOf(wanted));
    // What cannot be read is for validate to report.
    if (live === 'unreadable') return false;
    if (!live || podTemplateOf(live)?.metadata?.annotations?.[CHECKSUM] !== undefined) return true;
    if (hashOf(live) === hashFor(wanted)) return false;
    const differs = ({ after }: { after: KubeObject }) => canonicalJson(part(after)) !== canonicalJson(part(live));
    // A needless restart is the worse mistake, so the server confirms what looks like a change.
    return (
      differs(await dryRunApply({ wanted, live }, undefined, call)) &&
      differs(await dryRunApply({ wanted, live }, cluster, call))
    );
  }

  // Hundreds of workloads may use one ConfigMap.
  const contentChanges = memoizeWeakly((used: KubeObject) =>
    changes(used, ({ data = {}, binaryData = {}, spec }) => [data, binaryData, spec]),
  );
  return async (workload, uses) => {
    const template = (object: KubeObject) => withoutEmpty(podTemplateOf(object));
    return (await Promise.all([changes(workload, template), ...uses.map(contentChanges)])).some(Boolean);
  };
}

// Without the server, a `false` that it would leave out cannot be told from a new one.
function withoutEmpty(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutEmpty);
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).map(([key, part]) => [key, withoutEmpty(part)]);
  return Object.fromEntries(entries.filter(([, part]) => !isEmpty(part)));
}
