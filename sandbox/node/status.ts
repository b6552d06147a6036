import type { Role } from './container.js';
import { type Condition, type ContainerStatus, NODE, type PodStatus } from './objects.js';

export type PodFacts = {
  containers: { role: Role; status: ContainerStatus }[];
  /** Absent until volumes are mounted and the pod has its network. */
  ip?: string;
  /** Nothing in the pod will run again. */
  ended: boolean;
  eviction?: { message: string; nodePressure: boolean };
};

/** The status that a kubelet derives from its containers. A condition keeps its time until it changes. */
export function podStatus(facts: PodFacts, previous: PodStatus | undefined, now: string): PodStatus {
  const phase = phaseOf(facts);
  const conditions = conditionsOf(facts, phase).map((condition) => {
    const same = previous?.conditions?.find((old) => old.type === condition.type && old.status === condition.status);
    // The patch merges conditions by type, so an old reason has to be overwritten.
    return { reason: '', message: '', ...condition, lastTransitionTime: same?.lastTransitionTime ?? now };
  });
  const statuses = (main: boolean) =>
    facts.containers.filter(({ role }) => (role === 'main') === main).map(({ status }) => ({ ...status }));
  return {
    phase,
    conditions,
    startTime: previous?.startTime ?? now,
    hostIP: NODE.address,
    hostIPs: [{ ip: NODE.address }],
    ...(facts.ip && { podIP: facts.ip, podIPs: [{ ip: facts.ip }] }),
    ...(phase === 'Failed' && facts.eviction && { reason: 'Evicted', message: facts.eviction.message }),
    initContainerStatuses: statuses(false),
    containerStatuses: statuses(true),
  };
}

function phaseOf({ containers, ended, eviction }: PodFacts): string {
  const main = containers.filter(({ role }) => role === 'main').map(({ status }) => status);
  if (!ended) return main.every(({ containerID }) => containerID) ? 'Running' : 'Pending';
  // As recorded from a kubelet: evicted for its own storage, a pod that exits with 0 has succeeded.
  return !eviction?.nodePressure && main.every(({ state }) => state?.terminated?.exitCode === 0)
    ? 'Succeeded'
    : 'Failed';
}

function conditionsOf({ containers, ip, ended, eviction }: PodFacts, phase: string): Condition[] {
  const names = (test: (role: Role, status: ContainerStatus) => boolean) =>
    containers.filter(({ role, status }) => test(role, status)).map(({ status }) => status.name);
  const unless = (lacking: unknown[], reason: string, word: string): Condition =>
    lacking.length === 0
      ? { status: 'True' }
      : { status: 'False', reason, message: `containers with ${word} status: [${lacking.join(' ')}]` };

  const mainStarted = names((role, { containerID }) => role === 'main' && Boolean(containerID)).length > 0;
  const incomplete = names((role, { ready, started }) => (role === 'init' ? !ready : role === 'sidecar' && !started));
  const unready = names((role, { ready }) => role !== 'init' && !ready);
  const ready = ended
    ? { status: 'False', reason: phase === 'Succeeded' ? 'PodCompleted' : 'PodFailed' }
    : unless(unready, 'ContainersNotReady', 'unready');
  const disrupted = { type: 'DisruptionTarget', status: 'True', reason: 'TerminationByKubelet' };
  return [
    { type: 'PodReadyToStartContainers', status: ip && !ended ? 'True' : 'False' },
    { type: 'Initialized', ...unless(mainStarted ? [] : incomplete, 'ContainersNotInitialized', 'incomplete') },
    { type: 'Ready', ...ready },
    { type: 'ContainersReady', ...ready },
    ...(ended && eviction?.nodePressure ? [{ ...disrupted, message: eviction.message }] : []),
  ];
}
