import type { LogsCheck } from '../../config/project.js';
import type { ClusterReader } from '../../kubernetes/cluster.js';
import { isActive, type Pod, restartsOf } from '../../kubernetes/objects/status.js';
import { pause } from '../../system/abort.js';
import { ShipError, Unseen } from '../../system/errors.js';
import type { Logger } from '../../system/logger.js';
import { count, formatDuration } from '../../system/quantities.js';
import { onChange } from '../progress.js';
import { type Count, isOpen, SLOT_MS } from './logs/comparison.js';
import { LogMonitor, type Sides } from './logs/monitor.js';
import type { PastPods } from './logs/past.js';

/** A workload's pods, by label selector. After a rollout the old ones are known only as they were before it. */
export type ComparedPods = { object: string; namespace: string; new: string; old: string | PastPods };

/** `unread` says why some workloads are missing. */
export type Compared = { workloads: ComparedPods[]; unread: string[] };

type Options = Pick<Logger, 'signal' | 'progress'> & { cluster: ClusterReader };
type Row = { workload: ComparedPods; monitor?: LogMonitor; pods: Sides<Pod[]> };

const MOST_SHOWN = 3;

export async function activePods(
  cluster: ClusterReader,
  namespace: string,
  labelSelector: string,
  signal: AbortSignal,
) {
  const pods = await cluster.list({ apiVersion: 'v1', kind: 'Pod', namespace, labelSelector }, { signal });
  return (pods as Pod[]).filter(isActive);
}

/**
 * Shows old and new pods side by side for `forMs`. With `logs` it compares what they print, for up to `timeoutMs` longer
 * where that is not clear yet. Throws as soon as the new pods are worse, and `Unseen` where it could not tell.
 */
export async function comparePods(
  { workloads, unread }: Compared,
  { logs, forMs, timeoutMs = 0 }: { logs?: LogsCheck; forMs: number; timeoutMs?: number },
  { cluster, signal, ...options }: Options,
): Promise<void> {
  const progress = onChange(options.progress);
  const endsAt = performance.now() + forMs;
  const rows = workloads.map((workload): Row => {
    const monitor = logs && new LogMonitor(cluster, logs, pastOf(workload), signal);
    return { workload, monitor, pods: { old: [], new: [] } };
  });
  for (;;) {
    const next = performance.now() + SLOT_MS;
    await Promise.all(rows.map((row) => look(row, cluster, signal)));
    for (const row of rows) if (row.monitor?.comparison.result === 'worse') throw await worse(row, row.monitor, logs);
    const leftMs = endsAt - performance.now();
    const goesOn = ({ monitor }: Row) =>
      monitor &&
      !(monitor.trouble && monitor.slots === 0) &&
      isOpen(monitor.comparison, monitor.slots, leftMs + timeoutMs);
    if (leftMs <= 0 && !rows.some(goesOn)) break;
    const time = leftMs > 0 ? `${roughly(leftMs)} left` : `not clear yet, at most ${roughly(leftMs + timeoutMs)} left`;
    const more = rows.length > MOST_SHOWN ? [`and ${rows.length - MOST_SHOWN} more`] : [];
    progress([...rows.slice(0, MOST_SHOWN).flatMap(sideBySide), ...more, time].join('\n'));
    await pause(Math.min(next - performance.now(), logs ? Infinity : leftMs), signal);
  }
  const doubts = [
    ...unread,
    ...rows.flatMap(({ workload, monitor }) => (monitor ? doubtOf(workload.object, monitor) : [])),
  ];
  if (doubts.length > 0) throw new Unseen({ reason: 'Inconclusive', message: doubts.join('; ') });
}

const pastOf = ({ old }: ComparedPods) => (typeof old === 'string' ? undefined : old);

async function look(row: Row, cluster: ClusterReader, signal: AbortSignal): Promise<void> {
  const { workload } = row;
  const list = (selector: string) =>
    activePods(cluster, workload.namespace, selector, signal).catch((error: unknown) => {
      throw error instanceof ShipError && !signal.aborted ? new Unseen(error.failure) : error;
    });
  const [old, fresh] = await Promise.all([
    typeof workload.old === 'string' ? list(workload.old) : [],
    list(workload.new),
  ]);
  row.pods = { old, new: fresh.filter(({ metadata }) => !pastOf(workload)?.uids.includes(metadata.uid ?? '')) };
  await row.monitor?.read(row.pods);
}

function sideBySide({ workload, pods, monitor }: Row): string[] {
  const past = pastOf(workload);
  const restarts = (some: Pod[]) => some.reduce((sum, pod) => sum + restartsOf(pod), 0);
  // Each line names its sides, as a plain log prints only those that change.
  const line = (what: string, old: unknown, fresh: unknown) =>
    `  ${what.padEnd(9)} old ${`${old}`.padEnd(7)} new ${fresh}`;
  return [
    workload.object,
    line('pods', past?.uids.length ?? pods.old.length, pods.new.length),
    line('restarts', past?.restarts ?? restarts(pods.old), restarts(pods.new)),
    ...(monitor ? [line('errors', percent(monitor.comparison.old), percent(monitor.comparison.new))] : []),
  ];
}

const percent = ({ lines, matches }: Count) =>
  lines > 0 ? `${Number(((100 * matches) / lines).toPrecision(2))}%` : '-';
const perMinute = ({ matches, seconds }: Count) => Number(((60 * matches) / (seconds || 1)).toPrecision(2));
const roughly = (ms: number) => formatDuration(Math.ceil(ms / 5000) * 5000);

const figures = ({ comparison: { old, new: fresh } }: LogMonitor) =>
  `${perMinute(fresh)} a minute in a new pod (${percent(fresh)} of its lines), against ${perMinute(old)} in an old one (${old.lines > 0 ? percent(old) : 'which logs nothing'})`;

async function worse({ workload, pods }: Row, monitor: LogMonitor, logs?: LogsCheck): Promise<ShipError> {
  // Without the pod's Secrets nothing can be masked, so nothing is quoted.
  const quoted = await monitor.quote(pods.new).catch(() => undefined);
  const what = logs?.match === undefined ? 'errors' : 'matching lines';
  return new ShipError({
    reason: 'MoreErrors',
    object: workload.object,
    message: `the container ${monitor.comparison.container} logs more ${what}: ${figures(monitor)}${quoted?.areNew ? '. The old pods logged none of the kinds below' : ''}`,
    logs: quoted?.lines,
  });
}

function doubtOf(object: string, monitor: LogMonitor): string[] {
  const { result, old, new: fresh } = monitor.comparison;
  if (result === 'not-worse') return [];
  if (result === 'unclear') return [`could not tell whether ${object} is worse: ${figures(monitor)}`];
  if (old.seconds === 0 || fresh.seconds === 0)
    return [`could not tell for ${object}: ${monitor.trouble ?? 'no old and new container of one name could be read'}`];
  return [`too little traffic to tell for ${object}: its new pods logged ${count(fresh.lines, 'line')}`];
}
