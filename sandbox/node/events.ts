import type { Api } from './api.js';
import { NODE, type Pod, timestamp } from './objects.js';

export type RecordEvent = (type: 'Normal' | 'Warning', reason: string, message: string, fieldPath?: string) => void;

/** The node retries far more often than a kubelet does, and must not write at that rate. */
const REPEAT_MS = 5000;
const RETRIED = ['Failed', 'FailedMount'];

/** Records a pod's events. One that repeats raises the first one's count. */
export function eventRecorder(api: Api, { metadata: { name, namespace, uid } }: Pod): RecordEvent {
  const path = `/api/v1/namespaces/${namespace}/events`;
  const seen = new Map<string, { name: string; count: number; at: number }>();
  return (type, reason, message, fieldPath) => {
    const key = [fieldPath, reason, message].join('\n');
    const earlier = seen.get(key);
    if (earlier && RETRIED.includes(reason) && Date.now() - earlier.at < REPEAT_MS) return;
    const event = {
      name: earlier?.name ?? `${name}.${process.hrtime.bigint().toString(16)}`,
      count: (earlier?.count ?? 0) + 1,
      at: Date.now(),
    };
    seen.set(key, event);
    const latest = { count: event.count, lastTimestamp: timestamp() };
    if (earlier) return void api.send('PATCH', `${path}/${event.name}`, latest);
    void api.send('POST', path, {
      ...latest,
      metadata: { name: event.name },
      involvedObject: { apiVersion: 'v1', kind: 'Pod', namespace, name, uid, fieldPath },
      type,
      reason,
      message,
      firstTimestamp: latest.lastTimestamp,
      source: { component: 'kubelet', host: NODE.name },
      reportingComponent: 'kubelet',
      reportingInstance: NODE.name,
    });
  };
}
