import type { Environment } from '../config/project.js';
import type { ReleaseName } from '../git/repositories.js';
import { type Cluster, hasStatus, retryOnConflict } from '../kubernetes/cluster.js';
import type { Metadata } from '../kubernetes/objects/object.js';
import type { ReleaseId } from '../kubernetes/objects/ownership-labels.js';
import { jsonObject } from '../system/data.js';
import type { Failure } from '../system/errors.js';
import type { Call } from '../system/logger.js';
import { formatTime } from '../system/quantities.js';
import { makeNamespace } from './locked-release.js';
import { recordOf, storedRecord } from './record.js';

/** What `ship hold` leaves. `since` is in ISO 8601. */
export type Hold = { reason: string; by: string; since: string };

// On the record, which a run reads under the lock in any case, and whose annotations its writes keep.
const HOLD = 'ship/hold';

/** One that was written by hand holds too, with its text as the reason. */
export function parseHold(text: string | undefined): Hold | undefined {
  if (text === undefined) return undefined;
  const { reason = text.trim(), by = 'someone', since = '' } = jsonObject(text) ?? {};
  return { reason: String(reason), by: String(by), since: String(since) };
}

export const holdIn = (record: { metadata?: Metadata } | undefined) => parseHold(record?.metadata?.annotations?.[HOLD]);

/** Where Git keeps the hold, each cluster has its own. */
export const holdNameOf = ({ release, name, cluster }: Environment): ReleaseName => ({
  release,
  environment: cluster ? `${name}@${cluster}` : name,
});

export function describeHold({ by, since, reason }: Hold): string {
  const time = formatTime(since);
  return `by ${by}${time && ` since ${time}`}: ${reason}`;
}

export const heldFailure = (hold: Hold, { release, name }: Environment): Failure => ({
  reason: 'Held',
  message: `${release} in ${name} is held ${describeHold(hold)}`,
  remedy: `Once that is over, run: ship resume ${name}`,
});

/** Without `hold`, removes it. It takes no lock: whoever wants deploys stopped must not wait for one. */
export async function writeHold(cluster: Cluster, release: ReleaseId, hold: Hold | undefined, call: Call) {
  const write = async () => {
    const found = await cluster.get(recordOf(release), call);
    if (!found && !hold) return;
    const record = found ?? storedRecord(release, { history: [], inventory: [] });
    const { [HOLD]: _before, ...others } = record.metadata.annotations ?? {};
    const annotations = hold ? { ...others, [HOLD]: JSON.stringify(hold) } : others;
    const next = { ...record, metadata: { ...record.metadata, annotations } };
    await (found ? cluster.replace(next, call) : cluster.create(next, call));
  };
  await retryOnConflict(write).catch(async (error: unknown) => {
    if (!hasStatus(error, 404)) throw error;
    await makeNamespace(cluster, release);
    await retryOnConflict(write);
  });
}
