import type { PrometheusCheck } from '../../config/project.js';
import type { ClusterReader } from '../../kubernetes/cluster.js';
import { pause } from '../../system/abort.js';
import { isRecord, parseJson, recordsIn, valueAt } from '../../system/data.js';
import { failureOf, ShipError, Unseen } from '../../system/errors.js';
import { formatDuration } from '../../system/quantities.js';
import { oneLine } from '../progress.js';
import { getUrl, inTime, type Limit } from './http.js';

type Series = { labels: string; value: number };
type Options = Limit & { cluster: ClusterReader; namespace: string; podNames(): Promise<string[]> };

const ANSWER_MS = 15_000;
const AHEAD_MS = 3000;
const AGAIN_MS = 2000;

/** Throws where a value is out of bounds, and `Unseen` where there is none. New pods get `timeoutMs` to be scraped. */
export async function checkMetric(check: PrometheusCheck, options: Options): Promise<void> {
  const { timeoutMs, signal } = options;
  const endsAt = performance.now() + timeoutMs;
  for (; ; await pause(AGAIN_MS, signal)) {
    const all = await query(check, { ...options, timeoutMs: ANSWER_MS }).catch((error: unknown) => {
      signal.throwIfAborted();
      if (isInvalid(error)) throw error;
      throw couldNotTell(failureOf(error).message, "Check Prometheus, and the check's address and query.");
    });
    const { min = -Infinity, max = Infinity } = check;
    const bad = all.find(({ value }) => value > max || value < min);
    if (bad) {
      const bound = bad.value > max ? `above the max of ${max}` : `below the min of ${min}`;
      const message = `it is ${Number(bad.value.toPrecision(6))}${bad.labels && ` for {${bad.labels}}`}, ${bound}`;
      throw new ShipError({ reason: 'MetricOutOfBounds', message });
    }
    if (all.some(({ value }) => !Number.isNaN(value))) return;
    if (performance.now() + AGAIN_MS > endsAt)
      throw couldNotTell(
        `the answer was ${all.length > 0 ? 'NaN' : 'empty'} for ${formatDuration(timeoutMs)}`,
        'Where no series means no errors, end the query with: or vector(0)',
      );
  }
}

/** Asks once, before there are any pods. A server that is slow or down says nothing against the query. */
export function findInvalidQuery(check: PrometheusCheck, place: Pick<Options, 'cluster' | 'namespace' | 'signal'>) {
  return query(check, { ...place, podNames: async () => ['none'], timeoutMs: AHEAD_MS }).then(
    () => undefined,
    (error: unknown) => (isInvalid(error) ? error.failure : undefined),
  );
}

const invalid = (why: string) =>
  new ShipError({ reason: 'InvalidQuery', message: why, remedy: 'Correct the query under verify in ship.yaml.' });
const isInvalid = (error: unknown): error is ShipError =>
  error instanceof ShipError && error.failure.reason === 'InvalidQuery';

const couldNotTell = (why: string, remedy: string) =>
  new Unseen({ reason: 'Inconclusive', message: `could not tell, as ${why}`, remedy });

async function query(check: PrometheusCheck, { cluster, namespace, podNames, ...limit }: Options): Promise<Series[]> {
  let text = check.query;
  if (text.includes('{pods}')) {
    // An empty pattern would select the series that have no pod.
    const names = await podNames();
    if (names.length === 0) throw new Error('the release has no pods for {pods}');
    text = text.replaceAll('{pods}', names.join('|').replaceAll('.', '[.]'));
  }
  const { status, body } = await inTime((signal) => {
    const url = new URL('url' in check ? check.url : `http://prometheus${check.path}`);
    url.pathname = url.pathname.replace(/\/?$/, '/api/v1/query');
    url.searchParams.set('query', text);
    if ('url' in check) return getUrl(url.href, signal);
    const to = { namespace: check.namespace ?? namespace, name: check.service, port: check.port };
    return cluster.proxyGet({ kind: 'Service', ...to, path: url.pathname + url.search }, { signal });
  }, limit);
  const answer = parseJson(body);
  const { resultType, result } = Object(valueAt(answer, ['data']));
  if (resultType === 'scalar') return [seriesOf({ value: result })];
  if (resultType === 'vector') return recordsIn(result).map(seriesOf);
  if (resultType) throw invalid(`the query gives a ${oneLine(String(resultType))}, not one number for each series`);
  const why = isRecord(answer) && (answer.error ?? answer.message);
  // A proxy on the way may answer 400 too.
  if (status === 400 && valueAt(answer, ['errorType']) === 'bad_data')
    throw invalid(`Prometheus calls the query malformed: ${oneLine(String(why))}`);
  throw new Error(`the server answered ${status}${why ? `: ${oneLine(String(why))}` : ', and not as Prometheus does'}`);
}

function seriesOf({ metric, value }: Record<string, unknown>): Series {
  const labels = Object.entries(Object(metric)).map(([key, label]) => `${key}="${label}"`);
  return { labels: oneLine(labels.join(', ')), value: Number(String(valueAt(value, [1])).replace('Inf', 'Infinity')) };
}
