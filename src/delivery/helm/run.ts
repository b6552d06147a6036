import { type FailedAttempt, worthRetrying } from '../../kubernetes/client/retry-policy.js';
import type { Cluster } from '../../kubernetes/cluster.js';
import type { KubeObject } from '../../kubernetes/objects/object.js';
import { clusterFlags, helm } from '../../manifests/chart/helm.js';
import { programErrorOf } from '../../manifests/sources/rendering.js';
import { failureOf, ShipError, Unanswered } from '../../system/errors.js';
import { ProgramError } from '../../system/process.js';
import { retry } from '../../system/retry.js';
import type { Target } from '../target.js';
import { judgingHooks } from './hooks.js';
import { subjectsNow } from './subjects.js';

export type Command = { args: string[]; input?: string; env?: Record<string, string>; hooks: KubeObject[] };

/** Helm gave up on an error of the API server's that may pass. */
class Passing extends ShipError {}

const ATTEMPTS = 5;
const WAIT_MS = 500;
const KEPT_LINES = 20;
// Helm's error does not tell the server's status. With this, its client logs each request's, and no header or body.
const LOG_REQUESTS = '--v=6';
const LOG_LINE = /^[IWE]\d{4} [\d:.]+ +\d+ (\S+?):\d+\] /;
const CUT_SHORT = /unexpected error when reading response body|stream error when reading response body/;

/** Runs a command of Helm's that changes the release. It waits for hooks alone: the verdict on the rest is ship's. */
export async function runHelm({ args: [verb = '', ...rest], hooks, ...more }: Command, target: Target<Cluster>) {
  const { cluster, deadlineMs } = target;
  const { name, namespace } = target.release;
  // Later than ship's own deadline, whose verdict says more.
  const timeout = `--timeout=${Math.ceil(deadlineMs / 1000) + 5}s`;
  // Helm's own timeout is for each hook, and does not bound a write that hangs.
  const timeoutMs = (hooks.length + 1) * (deadlineMs + 10_000);
  const args = [verb, name, ...rest, `--namespace=${namespace}`, timeout, LOG_REQUESTS, ...clusterFlags(cluster)];
  const lines: string[] = [];
  const run = (signal: AbortSignal) =>
    helm(args, { ...more, signal, timeoutMs, onLine: (line) => lines.push(line) }).catch((error: unknown) => {
      if (!(error instanceof ProgramError)) throw error;
      const failure = { ...error.failure, logs: lines.filter((line) => !LOG_LINE.test(line)).slice(-KEPT_LINES) };
      if (failure.reason === 'Timeout') throw new Unanswered({ ...failure, reason: 'NoAnswer' });
      const said = programErrorOf(new ProgramError(failure, error.exitCode));
      if (!said) throw new ShipError(failure);
      if (said.message.includes('getting credentials: exec')) {
        const remedy =
          'Helm runs the credential plugin itself, with no terminal. Have the plugin keep its login, and log in first.';
        throw new ShipError({ reason: 'CredentialPluginFailed', ...said, remedy });
      }
      const remedy = `See "helm history ${name} --namespace ${namespace}".`;
      throw new (mayPass(lines, said.message) ? Passing : ShipError)({ reason: 'HelmFailed', ...said, remedy });
    });
  await judgingHooks(run, { hooks, subjects: () => subjectsNow([], target) }, target);
}

/** Whether the last request that went wrong is one that ship's own client would send again. */
export function mayPass(lines: string[], message: string): boolean {
  const failures = lines.flatMap((line): FailedAttempt[] => {
    if (LOG_LINE.exec(line)?.[1] !== 'round_trippers.go') return [];
    const status = Number(/[ "]([1-5]\d\d)(?: [A-Z]|")/.exec(line)?.[1]);
    return !status ? [{ code: 'ECONNRESET' }] : status >= 400 && status !== 404 ? [{ status, message }] : [];
  });
  const last = CUT_SHORT.test(message) ? { code: 'ECONNRESET' } : failures.at(-1);
  return (
    last !== undefined && worthRetrying(last, { failures: 1, elapsedMs: 0, answered: true, sinceDownMs: Infinity })
  );
}

/** Repeats `work` where `runHelm` met a passing error. */
export function throughPassingErrors(work: (attempt: number) => Promise<void>, target: Target): Promise<void> {
  return retry(work, {
    attempts: ATTEMPTS,
    signal: target.signal,
    when: (error) => error instanceof Passing,
    waitMs(failures, error) {
      target.warn(`Helm is run again, after: ${failureOf(error).message}`);
      return WAIT_MS * failures;
    },
  });
}
