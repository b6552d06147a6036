import type { ClusterReader } from '../kubernetes/cluster.js';
import { nameOf } from '../kubernetes/objects/object.js';
import { type Failure, ShipError } from '../system/errors.js';
import { formatDuration, someOf } from '../system/quantities.js';
import { type Problem, worstProblem } from './assessment.js';
import type { Tracked } from './evaluator.js';
import { type LogContext, readLog } from './log.js';

/** The one problem to report of those that failed, or that were still waiting after `waitedMs`. */
export function problemOf(tracked: Tracked[], waitedMs?: number): Problem | undefined {
  const problems = tracked.map(({ assessment }) => assessment.problem);
  const found = worstProblem(problems);
  const chosen = tracked[found ? problems.indexOf(found) : 0];
  if (!chosen) return undefined;
  const name = nameOf(chosen.subject);
  const { waitingAt = 'ready', summary } = chosen.assessment;
  const problem: Problem = found ?? {
    stage: waitingAt,
    reason: 'DeadlineExceeded',
    message: summary,
    remedy: `If it is only slow, raise the deadline. Otherwise see kubectl describe ${name}.`,
    gracePeriod: 'deadline',
  };
  const late = waitedMs === undefined ? '' : `${name} was not up within ${formatDuration(waitedMs)}: `;
  const others = tracked.filter((other) => other !== chosen).map(({ subject }) => nameOf(subject));
  const also = others.length > 0 ? `. Also ${late ? 'waiting' : 'failing'}: ${someOf(others)}` : '';
  const message = also ? problem.message.replace(/\.$/, '') : problem.message;
  return { ...problem, object: problem.object ?? name, message: late + message + also };
}

/** A problem as it is reported, with the last lines that its container logged. */
export async function withLog(cluster: ClusterReader, problem: Problem, logger: LogContext): Promise<Failure> {
  const { stage, reason, object, message, remedy, log } = problem;
  const logs = log && (await readLog(cluster, log, logger));
  return { stage, reason, object, message, remedy, ...(logs && { logs }) };
}

export async function errorOf(cluster: ClusterReader, problem: Problem, logger: LogContext): Promise<ShipError> {
  return new ShipError(await withLog(cluster, problem, logger));
}
