import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { REASONS } from '../../src/rollout/reasons.js';
import { FAILURES } from './scenarios.js';

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');

// Kinds, conditions, phases, policies, and the events and states that ship reads but never reports as a reason.
const NO_REASONS =
  `Always Never True False Pod Job Service Event Secret Deployment ReplicaSet ControllerRevision EndpointSlice
  ReplicationController PersistentVolumeClaim ExternalName LoadBalancer Ready Stalled Synced Available CustomResourceDefinition Progressing Healthy Accepted
  HorizontalPodAutoscaler
  ResolvedRefs AbleToScale NamesAccepted OnDelete Established Complete Completed FailureTarget Succeeded Bound Lost PodScheduled
  DisruptionTarget ReplicaFailure Warning Killing Pull Pulled Scheduled Created Started SuccessfulCreate SuccessfulDelete
  ScalingReplicaSet WaitForFirstConsumer ContainerCreating ImagePullBackOff RunContainerError PostStartHookError`.split(
    /\s+/,
  );

test('the list has every reason that the source names, and no other', () => {
  const source = readdirSync(new URL('../../src/rollout', import.meta.url), { recursive: true })
    .filter((path) => path.endsWith('.ts') && !/^checks|conventions|operators|^reasons/.test(path))
    .map((path) => read(`src/rollout/${path}`))
    .join('\n');
  const named = [...source.matchAll(/'((?=\w*[a-z])[A-Z]\w+)'/g)].map(([, word]) => word);
  const played = Object.values(FAILURES).map(({ fails, waits }) => (fails ?? waits)[1]);
  const reasons = [...named, ...played].filter((word) => !NO_REASONS.includes(word));
  const listed = Object.values(REASONS).flatMap((all) => all.flatMap((one) => one.reasons));
  expect([...new Set(listed)].sort()).toEqual([...new Set(reasons)].sort());
});

test('each scenario is found under its stage, and waits for the deadline only where the list says so', () => {
  for (const { fails, waits } of Object.values(FAILURES)) {
    const [stage, reason] = fails ?? waits;
    const after = REASONS[stage].flatMap((one) => (one.reasons.includes(reason) ? one.after : []));
    expect(
      after.map((one) => one === 'deadline'),
      reason,
    ).toContain(Boolean(waits));
  }
});
