import type { ClusterReader } from '../../../kubernetes/cluster.js';
import { type Pod, readySince } from '../../../kubernetes/objects/status.js';
import { groupBy } from '../../../system/data.js';
import { SLOT_MS, WARM_UP_MS } from './comparison.js';

/** Whole lines, and the time that they cover. Of a container that prints more than is read, that is a sample. */
export type Sample = { lines: string[]; seconds: number };

export const SLOT_LINES = 500;
export const PAST_LINES = 5000;
export const PAST_SECONDS = 120;
/** Of each side of a workload. */
export const MOST_PODS = 5;

const BYTES_A_LINE = 512;
const MOST_CONTAINERS = 4;
const WAIT_MS = 10_000;

type Source = { cluster: ClusterReader; pod: Pod; container: string; signal: AbortSignal };
type Line = { stamp: string; text: string };

export const containerNames = ({ spec }: Pod) =>
  (spec?.containers ?? []).flatMap(({ name }) => name ?? []).slice(0, MOST_CONTAINERS);

/** Reads on from where it last stopped. It goes by the log's own timestamps, so a node's clock may be wrong. */
export class LogCursor {
  #last: { stamp: string; at: number } | undefined;

  constructor(private readonly source: Source) {}

  /** The first call only finds the log's end. */
  async next(): Promise<Sample | undefined> {
    const [last, at] = [this.#last, performance.now()];
    const sinceTime = last?.stamp.replace(/\.\d+/, '') || undefined;
    const { lines, isCut, isFull } = await read(this.source, last ? SLOT_LINES : 1, { sinceTime });
    this.#last = { stamp: lines.at(-1)?.stamp ?? last?.stamp ?? '', at };
    if (!last) return undefined;
    const fresh = lines.filter(({ stamp }) => stamp > last.stamp);
    return sampleOf(fresh, (at - last.at) / 1000, isCut || (isFull && fresh.length === lines.length));
  }
}

/** What a container has printed lately, without its start, slot by slot. */
export async function readPast(source: Source): Promise<Sample[]> {
  const warmFor = (source.cluster.now() - readySince(source.pod) - WARM_UP_MS) / 1000;
  const sinceSeconds = Math.floor(Math.max(1, Math.min(PAST_SECONDS, warmFor)));
  const { lines, isCut, isFull } = await read(source, PAST_LINES, { sinceSeconds });
  const { seconds } = sampleOf(lines, sinceSeconds, isCut || isFull);
  const slots = Math.ceil((seconds * 1000) / SLOT_MS);
  const start = Date.parse(lines[0]?.stamp ?? '');
  const bySlot = groupBy(lines, ({ stamp }) => Math.min(slots - 1, Math.floor((Date.parse(stamp) - start) / SLOT_MS)));
  return Array.from({ length: slots }, (_, slot) => sampleOf(bySlot.get(slot) ?? [], seconds / slots, false));
}

function sampleOf(lines: Line[], seconds: number, isPart: boolean): Sample {
  const span = (Date.parse(lines.at(-1)?.stamp ?? '') - Date.parse(lines[0]?.stamp ?? '')) / 1000 || 0.001;
  return { lines: lines.map(({ text }) => text), seconds: isPart ? Math.min(seconds, span) : seconds };
}

async function read(
  { cluster, pod, container, signal }: Source,
  most: number,
  since: { sinceTime?: string; sinceSeconds?: number },
) {
  const { namespace = '', name } = pod.metadata;
  const limitBytes = Math.max(most, SLOT_LINES) * BYTES_A_LINE;
  const text = await cluster.logs(
    { namespace, name, container, lines: most, limitBytes, timestamps: true, ...since },
    { signal: AbortSignal.any([signal, AbortSignal.timeout(WAIT_MS)]) },
  );
  // The last piece is empty, or a line that was cut: perhaps in a secret, which could then not be masked.
  const lines = text
    .split('\n')
    .slice(0, -1)
    .flatMap((line): Line[] => {
      const stamp = /^\d{4}-\S+/.exec(line)?.[0];
      return stamp ? [{ stamp, text: line.slice(stamp.length + 1).trimEnd() }] : [];
    });
  return { lines, isCut: Buffer.byteLength(text) >= limitBytes, isFull: lines.length >= most };
}
