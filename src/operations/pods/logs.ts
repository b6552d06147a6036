import pLimit from 'p-limit';
import { type Cluster, hasStatus, type LogQuery } from '../../kubernetes/cluster.js';
import { nameOf } from '../../kubernetes/objects/object.js';
import { type Pod, statusesOf } from '../../kubernetes/objects/status.js';
import { concealSecretsOf } from '../../rollout/log.js';
import { pause } from '../../system/abort.js';
import { failureOf } from '../../system/errors.js';
import { memoize } from '../../system/once.js';
import { listPods, type PodSet } from '../inspect/pods.js';

/** `time` is in UTC with nine decimals, so that it sorts as text. */
export type LogLine = { time: string; namespace?: string; pod: string; container: string; text: string };

export type LogChoice = { sinceMs?: number; lines?: number; previous?: boolean; container?: string };

const AT_ONCE = 16;
const POLL_MS = 250;
const RECONNECT_MS = 1000;

/** A kubelet writes the time in its own zone. Undefined for its excuse where a log is gone, which has no time. */
export function parseLogLine(line: string): Pick<LogLine, 'time' | 'text'> | undefined {
  const [whole, seconds, decimals = '', zone] = /^([\d-]{10}T[\d:]{8})(?:\.(\d+))?(Z|[+-][\d:]{5}) ?/.exec(line) ?? [];
  const at = Date.parse(`${seconds}${zone}`);
  if (!whole || Number.isNaN(at)) return undefined;
  const time = `${new Date(at).toISOString().slice(0, 19)}.${decimals.padEnd(9, '0')}Z`;
  return { time, text: line.slice(whole.length).replace(/\r$/, '') };
}

/** The logs of some pods in one cluster. */
export class Logs {
  /** By pod and container: the time of the last line that was given out, and which of its runs was read. */
  readonly #positions = new Map<string, { time?: string; restarts: number }>();
  readonly #concealed = memoize(
    (pod: Pod) => concealSecretsOf(this.cluster, pod, {}),
    ({ metadata }) => metadata.uid,
  );

  constructor(
    private readonly cluster: Cluster,
    private readonly set: PodSet,
    private readonly choice: LogChoice,
    private readonly warn: (message: string) => void,
  ) {}

  /** What there is so far. `unread` counts the containers whose log could not be had. */
  async read(): Promise<{ pods: Pod[]; lines: LogLine[]; unread: number }> {
    const { sinceMs, lines: most, previous } = this.choice;
    const pods = await listPods(this.set, this.cluster, {});
    const now = this.cluster.now();
    const since = sinceMs === undefined ? undefined : new Date(now - sinceMs).toISOString();
    const containers = pods.flatMap((pod) => this.#containersOf(pod).map((status) => ({ pod, status })));
    const lines: LogLine[] = [];
    let unread = 0;
    await pLimit(AT_ONCE).map(
      containers,
      async ({ pod, status: { name = '', containerID, lastState, state, restartCount = 0 } }) => {
        if (previous && !lastState?.terminated) return;
        if (!containerID) return this.warn(`${name} in ${nameOf(pod)} has not started: ${state?.waiting?.reason}`);
        await this.#take(pod, name, { lines: most, since, previous }, (line) => lines.push(line)).catch(
          (error: unknown) => {
            unread += 1;
            this.#failed(error);
          },
        );
        // What was left out on purpose must not come with the lines that follow.
        const { time = new Date(now).toISOString().replace('Z', '000000Z') } =
          this.#positions.get(keyOf(pod, name)) ?? {};
        this.#positions.set(keyOf(pod, name), { time, restarts: restartCount });
      },
    );
    return { pods, lines, unread };
  }

  /** Gives out each line that comes after those of `read`, also of pods that are yet to come. Ends only by failing. */
  async follow(onLine: (line: LogLine) => void): Promise<void> {
    const { signal } = new AbortController();
    const pods = new Map<string | undefined, Pod>();
    const following = new Set<string>();
    await new Promise((_resolve, reject) => {
      const see = (pod: Pod) => {
        if (!this.set.has(pod)) return;
        pods.set(pod.metadata.uid, pod);
        for (const { name = '' } of this.#containersOf(pod)) {
          const key = keyOf(pod, name);
          if (following.has(key)) continue;
          following.add(key);
          this.#followContainer(() => pods.get(pod.metadata.uid), name, onLine).then(
            () => following.delete(key),
            reject,
          );
        }
      };
      for (const namespace of this.set.namespaces) {
        const reset = (listed: Pod[]) => {
          for (const [uid, pod] of pods) if (pod.metadata.namespace === namespace) pods.delete(uid);
          listed.forEach(see);
        };
        const change = (type: string, pod: Pod) => (type === 'DELETED' ? pods.delete(pod.metadata.uid) : see(pod));
        this.cluster.watch({ apiVersion: 'v1', kind: 'Pod', namespace }, { reset, change }, signal).catch(reject);
      }
    });
  }

  async #followContainer(current: () => Pod | undefined, name: string, onLine: (line: LogLine) => void) {
    let ended: string | undefined;
    for (let pod = current(); pod; pod = current()) {
      const { containerID, state, restartCount = 0 } = statusesOf(pod).find((status) => status.name === name) ?? {};
      if (!containerID || containerID === ended) {
        await pause(POLL_MS);
        continue;
      }
      const position = this.#positions.get(keyOf(pod, name)) ?? { restarts: -1 };
      this.#positions.set(keyOf(pod, name), position);
      try {
        // A run that crashed before it was seen, or before its last lines were read.
        if (restartCount > Math.max(0, position.restarts))
          await this.#take(pod, name, { previous: true }, onLine).catch(() => {});
        position.restarts = restartCount;
        await this.#take(pod, name, { follow: true }, onLine);
        if (!state?.running) ended = containerID;
      } catch (error) {
        // The container or its pod is on its way out.
        if (!hasStatus(error, 400, 404)) this.#failed(error);
      }
      await pause(RECONNECT_MS);
    }
  }

  async #take(pod: Pod, container: string, query: LogQuery, onLine: (line: LogLine) => void): Promise<void> {
    const { namespace = '', name } = pod.metadata;
    const position = this.#positions.get(keyOf(pod, container)) ?? { restarts: 0 };
    this.#positions.set(keyOf(pod, container), position);
    const after = position.time;
    await this.#concealed(pod);
    for await (const text of this.cluster.logLines({ namespace, name, container, since: after, ...query })) {
      const line = parseLogLine(text);
      if (!line || (after && line.time <= after)) continue;
      position.time = line.time;
      onLine({ ...line, namespace, pod: name, container });
    }
  }

  #containersOf(pod: Pod) {
    return statusesOf(pod).filter(({ name }) => name === (this.choice.container ?? name));
  }

  /** One node that does not answer must not hide the others' logs. */
  #failed(error: unknown): void {
    if (hasStatus(error, 401, 403)) throw error;
    this.warn(failureOf(error).message);
  }
}

const keyOf = ({ metadata }: Pod, container: string) => `${metadata.uid}/${container}`;
