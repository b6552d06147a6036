import { Field } from '../../../kubernetes/objects/field.js';
import { rollingLimitsOf, strategyOf } from '../../capacity/strategy.js';
import { referencesOf } from '../references/references.js';
import type { Release } from '../release.js';
import type { Rule } from '../rule.js';

export const surgeVolume: Rule = {
  name: 'surge-volume',
  severity: 'warning',
  summary: 'A rollout starts a new pod while the old one holds a ReadWriteOnce PersistentVolumeClaim',
  asks: (release) => pvcsOf(release).flatMap(({ ref }) => (release.own(ref) ? [] : ref)),
  *check(release) {
    for (const { workload, ref, at } of pvcsOf(release)) {
      const pvc = release.find(ref);
      const modes = pvc ? Field.of(pvc).at('spec', 'accessModes').items : [];
      if (modes.length === 0 || !modes.every(({ text }) => text?.startsWith('ReadWriteOnce'))) continue;
      yield {
        at: strategyOf(workload).present ? strategyOf(workload) : at,
        message: `its old pod holds the ${modes[0]?.text} PersistentVolumeClaim ${ref.name} while the new one starts, which hangs on another node`,
        remedy: 'Set strategy.type to Recreate, or use a StatefulSet or a ReadWriteMany PersistentVolumeClaim.',
      };
    }
  },
};

function pvcsOf(release: Release) {
  return referencesOf(release).filter(
    ({ ref, workload }) =>
      ref.kind === 'PersistentVolumeClaim' &&
      workload.type !== 'DaemonSet.apps' &&
      rollingLimitsOf(workload, release.replicasOf(workload)).surge > 0,
  );
}
