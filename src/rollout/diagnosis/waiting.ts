import type { GracePeriod, Problem } from '../assessment.js';
import { type CrashedContainer, labelOf } from './crash.js';

// The kubelet passes on what the runtime and the registry said, and gives no code: only the text tells these apart.
const NO_SUCH_IMAGE =
  /code = NotFound|": not found|: not found\s*$|(manifest|name) unknown|manifest for \S+ not found|no match(ing manifest| for platform)/i;
const LOGIN_REFUSED = /unauthorized|\bdenied\b|forbidden|authentication required|no basic auth/i;
const THROTTLED = /too ?many ?requests|rate limit|QPS exceeded/i;
const NOT_SUPPLIED = /(secret|configmap)s? "[^"]*" not found|couldn't find key|non-existent (secret|config) key/i;

export const SUPPLY_REMEDY = 'Add it to the release, create it in the namespace, or correct the reference.';

export function isNotSupplied(message: string): boolean {
  return NOT_SUPPLIED.test(message);
}

/** Why the kubelet has not created the container, where it says. */
export function waitingProblem(crashed: CrashedContainer): Problem | undefined {
  const { reason, message = '' } = crashed.status.state?.waiting ?? {};
  const label = labelOf(crashed);
  const problem = (gracePeriod: GracePeriod, remedy: string): Problem => ({
    stage: 'started',
    reason: reason ?? '',
    message: `${label}: ${message || reason}`,
    remedy,
    gracePeriod,
  });
  switch (reason) {
    case undefined:
    case 'ContainerCreating':
    case 'PodInitializing':
    case 'CrashLoopBackOff':
      return undefined;
    case 'ErrImagePull':
    case 'ImagePullBackOff':
      return pullTrouble(crashed, message);
    case 'InvalidImageName':
      return problem('none', 'Correct the image reference.');
    case 'ErrImageNeverPull':
      return problem('none', 'Load the image onto the node, or change imagePullPolicy.');
    case 'CreateContainerConfigError':
      if (isNotSupplied(message)) return problem('grace', SUPPLY_REMEDY);
      if (/runAsNonRoot|non-root policy/.test(message))
        return problem('none', 'Give the image a numeric user other than 0, or set securityContext.runAsUser.');
      return problem('deadline', "Check the container's env, envFrom and volumeMounts.");
    default:
      if (/no command specified/.test(message))
        return problem('none', 'Give the image an entrypoint, or the container a command.');
      return problem('deadline', 'Fix what the message names.');
  }
}

function pullTrouble(crashed: CrashedContainer, message: string): Problem {
  // While backing off, older kubelets leave the cause to the events.
  const event = crashed.events.find((event) => event.message?.startsWith('Failed to pull image'));
  const cause = /^Back-off pulling image "[^"]*"$/.test(message) ? (event?.message ?? message) : message;
  const problem = (gracePeriod: GracePeriod, remedy: string): Problem => ({
    stage: 'started',
    reason: 'ErrImagePull',
    message: `${labelOf(crashed)} cannot pull ${crashed.container.image ?? 'its image'}: ${cause}`,
    remedy,
    gracePeriod,
  });
  if (NO_SUCH_IMAGE.test(cause))
    return problem('none', "Check the image's name and tag, and that it was pushed for the node's platform.");
  if (LOGIN_REFUSED.test(cause) && !THROTTLED.test(cause))
    return problem('grace', "Check the image's name, and that the pod's imagePullSecrets give access to it.");
  return problem('deadline', 'Check that the nodes can reach the registry, and that it is not throttling them.');
}
