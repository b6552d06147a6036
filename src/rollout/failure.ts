import { type ClusterReader, hasStatus } from '../cluster/cluster.js';
import { failureOf, ShipError } from '../failure/error.js';
import { nameOf } from '../objects/object.js';
import { formatDuration, someOf } from '../text/quantities.js';
import { gravest, type Trouble } from './assessment.js';
import type { Case } from './judge.js';

const LOG_LINES = 20;
// The undo waits for this.
const LOG_WAIT_MS = 3000;

/** The one trouble to tell of cases that failed, or that were still waiting after `waitedMs`. */
export function troubleOf(cases: Case[], waitedMs?: number): Trouble | undefined {
  const troubles = cases.map(({ assessment }) => assessment.trouble);
  const found = gravest(troubles);
  const chosen = cases[found ? troubles.indexOf(found) : 0];
  if (!chosen) return undefined;
  const name = nameOf(chosen.subject);
  const { waitingAt = 'ready', summary } = chosen.assessment;
  const trouble: Trouble = found ?? {
    stage: waitingAt,
    reason: 'DeadlineExceeded',
    message: summary,
    remedy: `If it is only slow, raise the deadline. Otherwise see kubectl describe ${name}.`,
    patience: 'deadline',
  };
  const late = waitedMs === undefined ? '' : `${name} was not up within ${formatDuration(waitedMs)}: `;
  const others = cases.filter((other) => other !== chosen).map(({ subject }) => nameOf(subject));
  const also = others.length > 0 ? `. Also ${late ? 'waiting' : 'failing'}: ${someOf(others)}` : '';
  const message = also ? trouble.message.replace(/\.$/, '') : trouble.message;
  return { ...trouble, object: trouble.object ?? name, message: late + message + also };
}

/** The error for a trouble, with the last lines that its container logged. */
export async function errorOf(
  cluster: ClusterReader,
  { stage, reason, object, message, remedy, log }: Trouble,
  { signal, warn }: { signal: AbortSignal; warn(text: string): void },
): Promise<ShipError> {
  const failure = { stage, reason, object, message, remedy };
  if (!log) return new ShipError(failure);
  const timeout = AbortSignal.timeout(LOG_WAIT_MS);
  const call = { signal: AbortSignal.any([signal, timeout]) };
  const read = (previous: boolean) => cluster.logs({ ...log, previous, lines: LOG_LINES }, call);
  try {
    // The container may have restarted since its status was written, which moves its log.
    const first = await read(log.previous).catch((error: unknown) => {
      if (hasStatus(error, 400, 404)) return undefined;
      throw error;
    });
    const missed = first === undefined || first.startsWith('unable to retrieve container logs');
    const text = (missed ? await read(!log.previous) : first).trimEnd();
    return new ShipError({ ...failure, logs: text ? text.split(/\r?\n/).slice(-LOG_LINES) : [] });
  } catch (error) {
    const cause = timeout.aborted ? 'its node did not answer in time' : failureOf(error).message;
    if (!signal.aborted) warn(`Could not read the log of Pod/${log.name}: ${cause}`);
    return new ShipError(failure);
  }
}
