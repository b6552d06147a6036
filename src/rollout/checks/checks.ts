import type { Check, Environment } from '../../config/project.js';
import { withStepVariables } from '../../config/variables.js';
import type { Access, ClusterReader } from '../../kubernetes/cluster.js';
import { ShipError, Unseen } from '../../system/errors.js';
import type { Call, Logger } from '../../system/logger.js';
import { type ProgramOptions, runProgram } from '../../system/process.js';
import { askService } from './ask-service.js';
import { describeCheck, withAttempts } from './attempts.js';
import { type Compared, comparePods } from './compare-pods.js';
import { expectAnswer, getUrl, inTime } from './http.js';
import { checkMetric } from './prometheus.js';
import { accessToAsk, type Release } from './service.js';

export type CheckOptions = Release &
  Pick<Logger, 'progress' | 'warn'> &
  Pick<ProgramOptions, 'cwd' | 'env' | 'onLine'> & {
    cluster: ClusterReader;
    unchecked?: Environment['unchecked'];
    /** For `logs`. */
    compared?: Compared;
    /** For `prometheus`: the names of the pods that are judged. */
    podNames?(): Promise<string[]>;
  };

/** Runs the checks in their order, up to the first that fails. Resolves to the descriptions of those that could be made. */
export async function runChecks(checks: Check[], options: CheckOptions): Promise<string[]> {
  const passed: string[] = [];
  for (const check of checks)
    try {
      await withAttempts(check, () => attempt(check, options), options);
      passed.push(describeCheck(check));
    } catch (error) {
      if (!(error instanceof Unseen)) throw error;
      if (options.unchecked === 'fail') throw new ShipError({ ...error.failure, reason: 'Unchecked' });
      options.warn(`${error.message}. The release is unchecked there. ${error.failure.remedy ?? ''}`.trim());
    }
  return passed;
}

export const asksService = (check: Check) => 'http' in check && 'service' in check.http;

/** The permissions that `runChecks` cannot do without. */
export async function accessToCheck(
  checks: Check[],
  namespace: string,
  cluster: ClusterReader,
  call: Call,
): Promise<Access[]> {
  // A Role may allow the proxy to Prometheus by its name alone, which cannot be asked about here.
  const toCompare = checks.some((check) => 'logs' in check)
    ? [{ verb: 'get', group: '', resource: 'pods', subresource: 'log', namespace }]
    : [];
  if (!checks.some(asksService)) return toCompare;
  const ways = accessToAsk(namespace);
  const hasWay = (await cluster.denied(ways, call)).length < ways.length;
  return [
    ...toCompare,
    { verb: 'get', group: '', resource: 'services', namespace },
    ...(hasWay ? [] : ways.slice(0, 1)),
    { verb: 'list', group: '', resource: 'pods', namespace },
    { verb: 'watch', group: '', resource: 'pods', namespace },
  ];
}

async function attempt(check: Check, options: CheckOptions): Promise<unknown> {
  const { cluster, cwd, env, onLine, signal } = options;
  const limit = { timeoutMs: check.timeoutMs, signal };
  if ('run' in check) return runProgram(withStepVariables(check.run, env ?? {}), { cwd, env, onLine, ...limit });
  if ('logs' in check)
    return comparePods(
      options.compared ?? { workloads: [], unread: ['there are no old pods'] },
      { ...check, forMs: check.logs.forMs },
      options,
    );
  if ('prometheus' in check) return checkMetric(check.prometheus, { podNames: async () => [], ...options, ...limit });
  const { http } = check;
  const asking =
    'url' in http ? inTime((signal) => getUrl(http.url, signal), limit) : askService(cluster, http, options, limit);
  return expectAnswer(await asking, http);
}
