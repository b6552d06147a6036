import { type ClusterReader, hasStatus, ignoreForbidden } from '../kubernetes/cluster.js';
import { nameOf } from '../kubernetes/objects/object.js';
import { type Pod, statusesOf } from '../kubernetes/objects/status.js';
import { referencesOf } from '../manifests/checksum.js';
import { redactSecretValues } from '../manifests/secrets.js';
import { failureOf } from '../system/errors.js';
import type { Call } from '../system/logger.js';
import type { LogSource } from './assessment.js';

const LINES = 20;
const WAIT_MS = 3000;

export type LogContext = {
  signal: AbortSignal;
  warn(text: string): void;
  /** By default short, as an undo waits for it. */
  logWaitMs?: number;
};

/** The container's last lines. Undefined, with a warning, where they cannot be had. */
export async function readLog(
  cluster: ClusterReader,
  { pod, container, previous }: LogSource,
  { signal, warn, logWaitMs = WAIT_MS }: LogContext,
): Promise<string[] | undefined> {
  const { namespace = '', name } = pod.metadata;
  const timeout = AbortSignal.timeout(logWaitMs);
  const call = { signal: AbortSignal.any([signal, timeout]) };
  const read = (previous: boolean) => cluster.logs({ namespace, name, container, previous, lines: LINES }, call);
  const readIfKept = (previous: boolean) =>
    read(previous).then(
      (text) => (text.startsWith('unable to retrieve container logs') ? undefined : text),
      (error: unknown) => (hasStatus(error, 400, 404) ? undefined : Promise.reject(error)),
    );
  try {
    const [first] = await Promise.all([readIfKept(previous), concealSecretsOf(cluster, pod, call)]);
    // The container may have restarted since its status was written, which moves its log.
    const moved =
      first !== undefined && restartsAtOnce(pod, container) ? await readIfKept(true).catch(() => undefined) : undefined;
    const text = (moved ?? first ?? (await read(!previous))).trimEnd();
    return text ? text.split(/\r?\n/).slice(-LINES) : [];
  } catch (error) {
    const cause = timeout.aborted ? 'its node did not answer in time' : failureOf(error).message;
    if (!signal.aborted) warn(`Could not read the log of ${nameOf(pod)}: ${cause}`);
    return undefined;
  }
}

/** Only a first crash is followed by no back-off. Until the restart there is no previous log to mistake for its own. */
function restartsAtOnce(pod: Pod, container: string): boolean {
  const { state, lastState } = statusesOf(pod).find(({ name }) => name === container) ?? {};
  return pod.spec?.restartPolicy !== 'Never' && Boolean(state?.terminated) && !lastState?.terminated;
}

/** A crashing program often prints its settings, and most Secrets are in no release. */
export async function concealSecretsOf(cluster: ClusterReader, pod: Pod, call: Call): Promise<void> {
  await Promise.all(
    referencesOf(pod).map(async (reference) => {
      const name = /^Secret\/(.+)/.exec(reference)?.[1];
      const ref = name && { apiVersion: 'v1', kind: 'Secret', namespace: pod.metadata.namespace, name };
      const secret = ref && (await cluster.get(ref, call).catch(ignoreForbidden));
      if (secret) redactSecretValues(secret);
    }),
  );
}
