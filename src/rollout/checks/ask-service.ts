import { ApiError, type ClusterReader } from '../../kubernetes/cluster.js';
import { unlessAborted } from '../../system/abort.js';
import { isRecord, parseJson } from '../../system/data.js';
import { failureOf, Unseen } from '../../system/errors.js';
import { NetworkError } from '../../system/http/network-error.js';
import { type Answer, inTime, type Limit } from './http.js';
import { type Release, routesTo } from './service.js';

// The API server gives all its proxy's troubles one status. In these, it did reach the pod's address.
const REACHED = /connection refused|connection reset|no endpoints available|EOF|malformed HTTP/;
// After this long it says that it could not connect.
const DIAL_MS = 32_000;

/** The answer of one of the release's pods. Throws `Unseen` where ship has no way to it. */
export async function askService(
  cluster: ClusterReader,
  check: { service: string; port?: number | string; path: string },
  release: Release,
  limit: Limit,
): Promise<Answer> {
  const { path } = check;
  const { proxied, forwarded } = await routesTo(cluster, check, release).catch((error: unknown) => {
    throw error instanceof ApiError || error instanceof NetworkError ? new Unseen(error.failure) : error;
  });
  const stop = new AbortController();
  const proxying = (async () => {
    if (!proxied) throw unseen('this user may not use services/proxy or pods/proxy for it');
    const answer = await cluster.proxyGet({ ...proxied, path }, stop).catch((error: unknown) => {
      throw error instanceof NetworkError ? unseen(error.message) : error;
    });
    const status = answer.status >= 400 && parseJson(answer.body);
    const message = isRecord(status) && status.kind === 'Status' && String(status.message);
    if (message && !REACHED.test(message)) throw unseen(`the API server's proxy answered: ${message}`);
    return answer;
  })();
  const proxiedWithin = (timeoutMs: number) =>
    inTime((signal) => unlessAborted(proxying, signal), { ...limit, timeoutMs });
  try {
    return await proxiedWithin(limit.timeoutMs);
  } catch (error) {
    // A firewall that drops the proxy's packets looks like a pod that hangs.
    const timedOut = failureOf(error).reason === 'Timeout';
    if (!timedOut && !(error instanceof Unseen)) throw error;
    const answer =
      forwarded &&
      (await inTime((signal) => cluster.forwardedGet({ ...forwarded, path }, { signal }), limit).catch(
        (own: unknown) => {
          if (failureOf(own).reason !== 'NotForwarded') throw own;
        },
      ));
    if (answer) return answer;
    throw (
      (timedOut &&
        (await proxiedWithin(DIAL_MS).then(
          () => error,
          (late: unknown) => late instanceof Unseen && late,
        ))) ||
      error
    );
  } finally {
    stop.abort();
  }
}

const unseen = (message: string) =>
  new Unseen({
    reason: 'Unreachable',
    message,
    remedy: 'Grant "get" and "create" on pods/portforward, or check a url.',
  });
