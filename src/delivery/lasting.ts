import { isWithin } from '../kubernetes/apply/drift.js';
import { type KubeObject, nameOf, typeOf } from '../kubernetes/objects/object.js';
import { someOf } from '../system/quantities.js';

/** Of `spec`: what can be set or grow once, but never go back. */
const LASTING: Record<string, string[]> = {
  PersistentVolumeClaim: ['resources', 'volumeName', 'storageClassName'],
  PersistentVolume: ['capacity', 'nodeAffinity'],
  Service: ['clusterIP', 'clusterIPs'],
  'StatefulSet.apps': ['volumeClaimTemplates', 'serviceName', 'podManagementPolicy'],
};

/** For an undo that the server refuses: `earlier` with what cannot go back as it is `live`. Undefined where that is nothing. */
export function withLastingFields(earlier: KubeObject, live: KubeObject) {
  const [then, now] = [Object(earlier.spec), Object(live.spec)];
  const fields = LASTING[typeOf(live)]?.filter((field) => field in now) ?? [];
  const differing = fields.filter((field) => !(field in then) || !isWithin(then[field], now[field]));
  if (differing.length === 0) return undefined;
  const named = differing.filter((field) => field in then);
  return {
    object: { ...earlier, spec: { ...then, ...Object.fromEntries(differing.map((field) => [field, now[field]])) } },
    warning: `${nameOf(live)} keeps its ${someOf((named.length > 0 ? named : differing).map((field) => `spec.${field}`))}, which cannot go back`,
  };
}
