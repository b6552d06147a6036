import type { CanaryStage, Check } from '../../config/project.js';
import type { Cluster } from '../../kubernetes/cluster.js';
import { type KubeObject, nameOf } from '../../kubernetes/objects/object.js';
import { replicasOf, withReplicas } from '../../kubernetes/objects/pods.js';
import { holds } from '../../kubernetes/objects/status.js';
import { runChecks } from '../../rollout/checks/checks.js';
import { activePods, comparePods } from '../../rollout/checks/compare-pods.js';
import { follow } from '../../rollout/follow.js';
import { soak } from '../../rollout/soak.js';
import { subjectOf } from '../../rollout/subject.js';
import { pause } from '../../system/abort.js';
import { ShipError } from '../../system/errors.js';
import { count } from '../../system/quantities.js';
import type { Target } from '../target.js';
import { canaryPodsOf, podsAt, withoutPodLabels } from './objects.js';
import { type Canary, objectsOf } from './plan.js';

const namespaceOf = ({ deployment }: Canary) => deployment.metadata.namespace ?? '';

/** A `url` or a command would be answered by the old pods, so those wait for `verify`. */
export const httpChecksOf = (canary: Canary, checks: Check[], home: string) =>
  checks.filter(
    (check) =>
      'http' in check &&
      'service' in check.http &&
      namespaceOf(canary) === home &&
      canary.services.includes(check.http.service),
  );

/** Makes the canaries, and takes them through each stage. Rejects as soon as one fails, and leaves them for the undo. */
export async function runCanaries(canaries: Canary[], stages: CanaryStage[], checks: Check[], target: Target<Cluster>) {
  const { cluster, release } = target;
  const rolloutStart = cluster.now();
  const options = { ...target, namespace: release.namespace, pods: new Set<string>() };
  const podsOf = async (deployment: KubeObject, signal: AbortSignal) =>
    (await activePods(cluster, deployment.metadata.namespace ?? '', canaryPodsOf(deployment), signal)).filter((pod) =>
      holds(pod, 'Ready'),
    );

  /** Rolls `deployments` out, and runs `work` while their pods must stay up. */
  async function whileUp(deployments: KubeObject[], work: (signal: AbortSignal) => Promise<unknown>): Promise<void> {
    const subjects = (await applyAll(deployments, target)).map((stored) => subjectOf(stored, true));
    const verdicts = await follow(cluster, subjects, target);
    const limits = { ...target, soakMs: 0, rolloutStart, progress() {} };
    await soak(cluster, subjects, verdicts, limits, async (_pods, signal) => void (await work(signal)));
    // The soak allows for scaling and evictions, but pods that are gone have proved nothing.
    for (const deployment of deployments) {
      const [{ length: ready }, wanted] = [await podsOf(deployment, target.signal), Number(replicasOf(deployment))];
      if (ready < wanted)
        throw new ShipError({
          stage: 'ready',
          reason: 'CanaryIncomplete',
          object: nameOf(deployment),
          message: `its stage ended with ${ready} of ${count(wanted, 'pod')} ready`,
          remedy: 'Find what scaled it down or removed its pods, then deploy again.',
        });
    }
  }

  async function ask(some: Canary[], signal: AbortSignal): Promise<void> {
    for (const canary of some) {
      const [pod] = await podsOf(canary.deployment, signal);
      if (pod) await runChecks(httpChecksOf(canary, checks, release.namespace), { ...options, signal, canary: pod });
    }
  }

  async function watch({ forMs }: CanaryStage, signal: AbortSignal): Promise<void> {
    const workloads = canaries.map((one) => ({
      ...{ object: one.of, namespace: namespaceOf(one) },
      ...{ old: one.oldPods, new: canaryPodsOf(one.deployment) },
    }));
    const compared = { workloads, unread: [] };
    const podNames = async () =>
      (await Promise.all(canaries.map((one) => podsOf(one.deployment, signal))))
        .flat()
        .map(({ metadata }) => metadata.name);
    const own = { ...options, signal, compared, podNames };
    const logs = checks.flatMap((check) => ('logs' in check ? { ...check, logs: { ...check.logs, forMs } } : []));
    const quiet = { ...own, progress() {} };
    // A comparison may end early, as when the logs cannot be read, and the stage must not.
    await Promise.all([
      logs.length > 0 ? pause(forMs, signal) : comparePods(compared, { forMs }, own),
      ...logs.map((check, index) => runChecks([check], index === 0 ? own : quiet)),
    ]);
    await ask(canaries, signal);
    await runChecks(
      checks.filter((check) => 'prometheus' in check),
      own,
    );
  }

  await applyAll(objectsOf(canaries).slice(0, -canaries.length), target);
  const asked = canaries.filter((canary) => httpChecksOf(canary, checks, release.namespace).length > 0);
  // Labelling the pod that passed would take the right to patch pods, so it is replaced by pods that have the labels.
  const apart = asked.map(({ deployment, withheld = [] }) => withReplicas(withoutPodLabels(deployment, withheld), 1));
  if (asked.length > 0) await whileUp(apart, (signal) => ask(asked, signal));
  for (const stage of stages) {
    const sized = canaries.map(({ deployment, replicas, mostPods }) =>
      withReplicas(deployment, podsAt(stage, replicas, mostPods)),
    );
    await whileUp(sized, (signal) => watch(stage, signal));
  }
}

/** No write is still under way when this rejects, so none lands after the undo. */
async function applyAll(objects: KubeObject[], { cluster, signal }: Target<Cluster>): Promise<KubeObject[]> {
  const writes = objects.map((object) => cluster.apply(object, { signal }));
  await Promise.allSettled(writes);
  return Promise.all(writes);
}
