import { type KubeObject, nameOf } from '../kubernetes/objects/object.js';
import type { Service } from '../kubernetes/objects/status.js';
import type { Finding } from '../lint/finding.js';
import type { Change } from './change.js';
import { findingOn, type Placed } from './placement.js';
/** A renamed Service can never get the node port or address that the old one holds until it is pruned. */
export function portInTheWay(one: Placed, deletions: Change[]): Finding | undefined {
  const heldBy = (service?: KubeObject) => {
    const { ports, clusterIP } = (service?.kind === 'Service' && (service as Service).spec) || {};
    const held = (Array.isArray(ports) ? ports : []).flatMap((port) =>
      port?.nodePort ? `the node port ${port.nodePort}` : [],
    );
    return clusterIP && clusterIP !== 'None' ? [...held, `the address ${clusterIP}`] : held;
  };
  for (const wanted of heldBy(one.object)) {
    const old = deletions.find(({ before }) => heldBy(before).includes(wanted));
    if (!old) continue;
    const remedy = `Deploy once without it, or delete the old one first: kubectl delete service ${old.name} -n ${old.namespace}`;
    return findingOn(one, 'admission', `wants ${wanted}, which ${nameOf(old)} holds until it is pruned`, remedy);
  }
  return undefined;
}
