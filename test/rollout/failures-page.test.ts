import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { FAILURES } from './scenarios.js';

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
const page = read('docs/failures.md');
const reasonsIn = (text) =>
  text.split('\n').flatMap((line) => [...(line.split('|')[1] ?? '').matchAll(/`(\w+)`/g)].map(([, reason]) => reason));

// Kinds, conditions, phases, policies, and the events and states that ship reads but never reports as a reason.
const NO_REASONS =
  `Always Never True False Pod Job Service Event Secret Deployment ReplicaSet ControllerRevision EndpointSlice
  ReplicationController PersistentVolumeClaim ExternalName LoadBalancer Ready Stalled Synced Available CustomResourceDefinition Progressing Healthy Accepted
  ResolvedRefs AbleToScale NamesAccepted OnDelete Established Complete Completed FailureTarget Succeeded Bound Lost PodScheduled
  DisruptionTarget ReplicaFailure Warning Killing Pull Pulled Scheduled Created Started SuccessfulCreate SuccessfulDelete
  ScalingReplicaSet WaitForFirstConsumer ContainerCreating ImagePullBackOff RunContainerError PostStartHookError`.split(
    /\s+/,
  );

test('docs/failures.md has every reason that the source names, and no other', () => {
  const source = readdirSync(new URL('../../src/rollout', import.meta.url), { recursive: true })
    .filter((path) => path.endsWith('.ts') && !/^checks|conventions|operators/.test(path))
    .map((path) => read(`src/rollout/${path}`))
    .join('\n');
  const named = [...source.matchAll(/'((?=\w*[a-z])[A-Z]\w+)'/g)].map(([, word]) => word);
  const played = Object.values(FAILURES).map(({ fails, waits }) => (fails ?? waits)[1]);
  const reasons = [...named, ...played].filter((word) => !NO_REASONS.includes(word));
  expect([...new Set(reasonsIn(page))].sort()).toEqual([...new Set(reasons)].sort());
});

test('each scenario is found under its stage', () => {
  for (const { fails, waits } of Object.values(FAILURES)) {
    const [stage, reason] = fails ?? waits;
    expect(reasonsIn(page.split(/^## /m).find((section) => section.startsWith(stage)))).toContain(reason);
  }
});
