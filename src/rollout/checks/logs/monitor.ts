import type { LogsCheck } from '../../../config/project.js';
import type { ClusterReader } from '../../../kubernetes/cluster.js';
import { holds, type Pod, readySince } from '../../../kubernetes/objects/status.js';
import { failureOf } from '../../../system/errors.js';
import { redactLog } from '../../../system/redact.js';
import { concealSecretsOf } from '../../log.js';
import { type Comparison, type Counts, compare, type Slot, slotOfPast, WARM_UP_MS } from './comparison.js';
import { Tally } from './lines.js';
import type { PastPods } from './past.js';
import { containerNames, LogCursor, MOST_PODS } from './reader.js';

export type Sides<Item> = { old: Item; new: Item };

const QUOTED = 10;
const QUOTED_WIDTH = 300;
const ORDER: Comparison['result'][] = ['worse', 'unclear', 'not-worse', 'too-little'];

/** Reads the logs of one workload's old and new pods, and compares each container with its namesake. */
export class LogMonitor {
  /** Of the container that decides. */
  comparison: Comparison & { container?: string } = compare([]);
  /** Why a log could not be read, the last time that one could not. */
  trouble: string | undefined;
  readonly #tallies: Sides<Tally>;
  readonly #slots = new Map<string, Slot[]>();
  readonly #cursors = new Map<string, LogCursor>();
  readonly #warmAt = new Map<string | undefined, number>();
  readonly #past: PastPods['logs'][string] | undefined;

  constructor(
    private readonly cluster: ClusterReader,
    { match }: LogsCheck,
    past: PastPods | undefined,
    private readonly signal: AbortSignal,
  ) {
    this.#tallies = { old: new Tally(match), new: new Tally(match) };
    this.#past = past?.logs[match ?? ''];
  }

  get slots(): number {
    return Math.max(0, ...[...this.#slots.values()].map(({ length }) => length));
  }

  /** Adds what was printed since the last call. */
  async read(pods: Sides<Pod[]>): Promise<void> {
    const [old, fresh] = await Promise.all([this.#readSide('old', pods.old), this.#readSide('new', pods.new)]);
    for (const [container, counts] of fresh) {
      const before = this.#past ? slotOfPast(this.#past.counts[container] ?? {}) : old.get(container);
      this.#slots.set(container, [...(this.#slots.get(container) ?? []), { old: before ?? {}, new: counts }]);
    }
    const all = [...this.#slots].map(([container, slots]) => ({ ...compare(slots), container }));
    this.comparison = all.sort((a, b) => ORDER.indexOf(a.result) - ORDER.indexOf(b.result))[0] ?? this.comparison;
  }

  /** The kinds of line that only the new pods print; or, where there are none, those that they print most. */
  async quote(pods: Pod[]): Promise<{ lines: string[]; areNew: boolean }> {
    await Promise.all(pods.slice(0, 1).map((pod) => concealSecretsOf(this.cluster, pod, { signal: this.signal })));
    const all = [...this.#tallies.new.kinds].sort(([, a], [, b]) => b.times - a.times);
    const fresh = all.filter(([kind]) => !this.#tallies.old.kinds.has(kind) && !this.#past?.kinds.includes(kind));
    const lines = (fresh.length > 0 ? fresh : all)
      .slice(0, QUOTED)
      .map(([, { line, times }]) => `${times}x ${redactLog(line).slice(0, QUOTED_WIDTH)}`);
    return { lines, areNew: fresh.length > 0 };
  }

  async #readSide(side: keyof Sides<Pod>, pods: Pod[]): Promise<Map<string, Counts>> {
    const { cluster, signal } = this;
    const byContainer = new Map<string, Counts>();
    const chosen = pods.filter((pod) => this.#isWarm(pod)).slice(0, MOST_PODS);
    const read = async (pod: Pod, container: string) => {
      const key = `${pod.metadata.uid} ${container}`;
      const cursor = this.#cursors.get(key) ?? new LogCursor({ cluster, pod, container, signal });
      this.#cursors.set(key, cursor);
      const sample = await cursor.next().catch((error: unknown) => {
        signal.throwIfAborted();
        this.trouble = failureOf(error).message;
      });
      if (!sample) return;
      byContainer.set(container, {
        ...byContainer.get(container),
        [pod.metadata.name]: this.#tallies[side].count(sample),
      });
    };
    await Promise.all(chosen.flatMap((pod) => containerNames(pod).map((container) => read(pod, container))));
    return byContainer;
  }

  #isWarm(pod: Pod): boolean {
    if (!holds(pod, 'Ready')) return false;
    const [{ uid }, now] = [pod.metadata, this.cluster.now()];
    // A node's clock may run ahead.
    if (!this.#warmAt.has(uid)) this.#warmAt.set(uid, Math.min(now, readySince(pod)) + WARM_UP_MS);
    return now >= (this.#warmAt.get(uid) ?? 0);
  }
}
