import type { Execution } from '../../kubernetes/cluster.js';
import { nameOf } from '../../kubernetes/objects/object.js';
import { type Pod, statusesOf } from '../../kubernetes/objects/status.js';
import { usage } from '../../system/errors.js';
import { chooseFrom } from '../../system/nearest.js';
import { someOf } from '../../system/quantities.js';
import type { ReadContext } from '../../tasks/context.js';
import { findPods, listPods, ownersOf, readyPod } from '../inspect/pods.js';
import type { Target } from '../inspect/targets.js';

/** Where `ship exec` runs its command. It never guesses between workloads: one may be the database. */
export async function findContainer(
  targets: Target[],
  wanted: string | undefined,
  context: ReadContext,
): Promise<Pick<Execution, 'namespace' | 'name' | 'container'>> {
  const { name: environment, release } = context.project.environment;
  const all = await listPods(await findPods(targets, context), await context.cluster(), context);
  // A Job's pod that happens to run is not what was meant.
  const pods = targets.length > 0 ? all : all.filter((pod) => !ownersOf(pod).some((owner) => owner.startsWith('Job/')));
  const workloads = [...new Set(pods.map((pod) => ownersOf(pod).at(-1) ?? ''))].sort();
  if (targets.length === 0 && workloads.length > 1)
    throw usage(
      `${release} has several workloads: ${someOf(workloads, 10)}`,
      `Name one, as in: ship exec ${environment} ${workloads[0]} -- COMMAND`,
    );
  const pod = readyPod(pods, targets, targets[0] ? nameOf(targets[0]) : `${release} in ${environment}`, environment);
  const { namespace = '', name } = pod.metadata;
  return { namespace, name, container: containerOf(pod, wanted) };
}

function containerOf(pod: Pod, wanted: string | undefined): string {
  const names = statusesOf(pod).map(({ name = '' }) => name);
  if (wanted === undefined) {
    const usual = pod.metadata.annotations?.['kubectl.kubernetes.io/default-container'];
    return names.find((name) => name === usual) ?? pod.spec?.containers?.[0]?.name ?? '';
  }
  if (names.includes(wanted)) return wanted;
  throw usage(`${nameOf(pod)} has no container "${wanted}"`, chooseFrom(wanted, names));
}
