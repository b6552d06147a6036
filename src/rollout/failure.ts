import type { ClusterReader } from '../cluster/cluster.js';
import { type Failure, ShipError } from '../failure/error.js';
import { nameOf } from '../objects/object.js';
import { formatDuration, someOf } from '../text/quantities.js';
import { gravest, type Trouble } from './assessment.js';
import type { Case } from './judge.js';
import { type LogVoice, readLog } from './log.js';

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

/** A trouble as it is reported, with the last lines that its container logged. */
export async function withLog(cluster: ClusterReader, trouble: Trouble, voice: LogVoice): Promise<Failure> {
  const { stage, reason, object, message, remedy, log } = trouble;
  const logs = log && (await readLog(cluster, log, voice));
  return { stage, reason, object, message, remedy, ...(logs && { logs }) };
}

export async function errorOf(cluster: ClusterReader, trouble: Trouble, voice: LogVoice): Promise<ShipError> {
  return new ShipError(await withLog(cluster, trouble, voice));
}
