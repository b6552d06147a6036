import * as z from 'zod';
import type { CanaryStage, Check, HttpCheck, LogsCheck, PrometheusCheck } from './project.js';
import {
  address,
  command,
  dnsName,
  duration,
  exactlyOneOf,
  map,
  oneOrMore,
  text,
  timeLimit,
  wholeNumber,
  word,
} from './shapes.js';

const httpCheck = map({
  url: address.optional(),
  service: dnsName.optional(),
  port: z.union([z.int(), z.string()]).optional(),
  path: word.optional(),
  status: wholeNumber(100, 599).optional(),
  contains: word.optional(),
})
  .check(exactlyOneOf('url', 'service'))
  .refine(({ url, port, path }) => !url || (port ?? path) === undefined, 'Put the port and path in the url.')
  .transform(
    ({ url, service = '', port, path = '/', ...expected }): HttpCheck =>
      url ? { url, ...expected } : { service, port, path: path.replace(/^\/?/, '/'), ...expected },
  );

function isPattern(source: string): boolean {
  try {
    return Boolean(new RegExp(source));
  } catch {
    return false;
  }
}

const logsCheck = map({
  match: word.refine(isPattern, 'Write a regular expression as in JavaScript, such as "ERROR|panic".').optional(),
  for: duration.optional(),
}).transform(({ match, for: forMs = 0 }): LogsCheck => ({ match, forMs }));

const bound = word.transform(Number).pipe(z.number('Write a number, such as 0.01.'));

const prometheusCheck = map({
  url: address.optional(),
  service: word.pipe(z.string().regex(/^([a-z0-9-]+\/)?[a-z0-9-]+$/, 'Write NAME or NAMESPACE/NAME.')).optional(),
  port: z.union([z.int(), z.string()]).optional(),
  path: word.optional(),
  query: word,
  min: bound.optional(),
  max: bound.optional(),
})
  .check(exactlyOneOf('url', 'service'))
  .refine(({ url, port, path }) => !url || (port ?? path) === undefined, 'Put the port and path in the url.')
  .refine(({ min, max }) => (min ?? max) !== undefined, 'Give max, min or both.')
  .refine(({ min = -Infinity, max = Infinity }) => min <= max, 'Give a min that is not above max.')
  .transform(({ url, service = '', port = 9090, path = '/', ...asked }): PrometheusCheck => {
    const [name = '', namespace] = service.split('/').reverse();
    return url ? { url, ...asked } : { service: name, namespace, port, path: path.replace(/^\/?/, '/'), ...asked };
  });

export const checkSchema = map({
  http: httpCheck.optional(),
  run: command.optional(),
  logs: logsCheck.optional(),
  prometheus: prometheusCheck.optional(),
  timeout: timeLimit.optional(),
  retries: wholeNumber(0, 100).optional(),
})
  .check(exactlyOneOf('http', 'run', 'logs', 'prometheus'))
  .refine(({ logs, retries }) => !(logs && retries), 'A comparison is not repeated. For a longer one, set logs.for.')
  .transform(({ http, run = [], logs, prometheus, timeout, retries }): Check => {
    if (http) return { http, timeoutMs: timeout ?? 10_000, retries: retries ?? 2 };
    if (logs) return { logs, timeoutMs: timeout ?? 60_000, retries: 0 };
    if (prometheus) return { prometheus, timeoutMs: timeout ?? 60_000, retries: retries ?? 0 };
    return { run, timeoutMs: timeout ?? 300_000, retries: retries ?? 0 };
  });

const stage = map({
  pods: text
    .pipe(z.string().regex(/^([1-9]\d{0,3}|([1-9]\d?|100)%)$/, 'Write a number of pods, or a share from 1% to 100%.'))
    .prefault(1),
  for: duration.prefault('30s'),
}).transform(({ pods, for: forMs }): CanaryStage => ({ pods: Number(pods) || pods, forMs }));

/** An empty list switches off the canary of `defaults`. */
export const canarySchema = oneOrMore(stage).transform((stages) => (stages.length > 0 ? stages : undefined));
