import type { Check } from '../../config/project.js';
import { withStepVariables } from '../../config/variables.js';
import type { Access, ClusterReader } from '../../kubernetes/cluster.js';
import { type ProgramOptions, runProgram } from '../../system/process.js';
import { describeCheck, withAttempts } from './attempts.js';
import { expectAnswer, getUrl } from './http.js';
import { type Release, targetOf } from './service.js';

export type CheckOptions = Release &
  Pick<ProgramOptions, 'cwd' | 'env' | 'onLine'> & { cluster: ClusterReader; progress(text: string): void };

/** Runs the checks in their order, up to the first that fails. Resolves to their descriptions. */
export async function runChecks(checks: Check[], options: CheckOptions): Promise<string[]> {
  for (const check of checks) await withAttempts(check, () => attempt(check, options), options);
  return checks.map(describeCheck);
}

/** The permissions that `runChecks` cannot do without. */
export function accessToCheck(checks: Check[], namespace: string): Access[] {
  if (!checks.some((check) => 'http' in check && 'service' in check.http)) return [];
  return [
    { verb: 'get', group: '', resource: 'services', namespace },
    { verb: 'get', group: '', resource: 'services', subresource: 'proxy', namespace },
    { verb: 'list', group: '', resource: 'pods', namespace },
    { verb: 'watch', group: '', resource: 'pods', namespace },
  ];
}

async function attempt(check: Check, options: CheckOptions): Promise<unknown> {
  const { cluster, cwd, env, onLine, signal } = options;
  const limit = { timeoutMs: check.timeoutMs, signal };
  if ('run' in check) return runProgram(withStepVariables(check.run, env ?? {}), { cwd, env, onLine, ...limit });
  const { http } = check;
  if ('url' in http) return expectAnswer((signal) => getUrl(http.url, signal), http, limit);
  const target = await targetOf(cluster, http, options);
  return expectAnswer((signal) => cluster.proxyGet({ ...target, path: http.path }, { signal }), http, limit);
}
