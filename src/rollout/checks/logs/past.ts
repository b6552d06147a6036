import type { LogsCheck } from '../../../config/project.js';
import type { ClusterReader } from '../../../kubernetes/cluster.js';
import { type Pod, readySince, restartsOf } from '../../../kubernetes/objects/status.js';
import { pause } from '../../../system/abort.js';
import type { Logger } from '../../../system/logger.js';
import { type Counts, usualOf, WARM_UP_MS } from './comparison.js';
import { Tally } from './lines.js';
import { containerNames, MOST_PODS, readPast } from './reader.js';

/** What a workload's pods were like before the rollout. It holds no text of their logs. */
export type PastPods = {
  uids: string[];
  restarts: number;
  /** By the check's `match`. `counts` is by container. */
  logs: Record<string, { counts: Record<string, Counts>; kinds: string[] }>;
};

// A shorter past says too little of the usual rate.
const LEAST_MS = WARM_UP_MS + 10_000;

export async function readPastPods(
  cluster: ClusterReader,
  pods: Pod[],
  checks: LogsCheck[],
  { signal }: Pick<Logger, 'signal'>,
): Promise<PastPods> {
  const oldest = pods.toSorted((a, b) => readySince(a) - readySince(b)).slice(0, MOST_PODS);
  if (oldest[0]) await pause(Math.min(LEAST_MS, readySince(oldest[0]) + LEAST_MS - cluster.now()), signal);
  const sources = oldest.flatMap((pod) =>
    containerNames(pod).map((container) => ({ cluster, pod, container, signal })),
  );
  const pasts = await Promise.all(sources.map(async (source) => ({ ...source, slots: await readPast(source) })));
  const logs = checks.map(({ match }) => {
    const tally = new Tally(match);
    const counts: Record<string, Counts> = {};
    for (const { pod, container, slots } of pasts)
      counts[container] = { ...counts[container], [pod.metadata.name]: usualOf(slots.map((one) => tally.count(one))) };
    return [match ?? '', { counts, kinds: [...tally.kinds.keys()] }];
  });
  return {
    uids: pods.map(({ metadata }) => metadata.uid ?? ''),
    restarts: pods.reduce((sum, pod) => sum + restartsOf(pod), 0),
    logs: Object.fromEntries(logs),
  };
}
