import { onAbort, pause } from '../../system/abort.js';
import { batched } from '../../system/batch.js';
import { isRecord, parseJson } from '../../system/data.js';
import { ShipError, Unanswered } from '../../system/errors.js';
import type { Incoming } from '../../system/http/http2.js';
import { isTransient, NetworkError } from '../../system/http/network-error.js';
import { retryAfterMs } from '../../system/http/retry.js';
import type { Call } from '../../system/logger.js';
import { memoize } from '../../system/once.js';
import { formatDuration } from '../../system/quantities.js';
import { backoffMs } from '../../system/retry.js';
import { Slots } from '../../system/slots.js';
import { refusal, statusOf } from './api-errors.js';
import { type FailedAttempt, worthRetrying } from './retry-policy.js';
import type { Line, Message, Server } from './server.js';

export type Request = Message & {
  /** Once sent it is awaited, whatever its signal says: cut off, it could still land behind an undo. */
  write?: boolean;
  /** Awaited before every attempt. */
  guard?: () => Promise<void>;
  /** Skips the queue. */
  urgent?: boolean;
  /** Gives up soon on a 5xx. */
  optional?: boolean;
  /** Called before the retry of an attempt that may have taken effect. May throw, to forbid the retry. */
  onDoubt?: () => void;
};

type Failed = { error: ShipError; failure: FailedAttempt; line?: Line; askedMs?: number };

const IN_FLIGHT = 32;

/** Requests that see a rough network through: queued, retried, and explained when they fail. */
export class Requests {
  /** Without `to` while the read is still being tried. */
  readonly outages: { from: number; to?: number }[] = [];
  private readonly inFlight = new Slots(IN_FLIGHT);
  private readonly guarded = new Slots(IN_FLIGHT);

  constructor(
    readonly server: Server,
    private readonly writeTimeoutMs?: number,
  ) {}

  /** Fires with the caller's signal, or when the client is closed. */
  signalOf({ signal }: Call): AbortSignal {
    return signal ? AbortSignal.any([signal, this.server.closed]) : this.server.closed;
  }

  json<Value>(request: Request): Promise<Value> {
    return this.send(request, async (answer) => {
      const text = await this.server.read(answer);
      const value = parseJson(text);
      if (isRecord(value)) return value as Value;
      // A gateway that loses the server midway may still end its own answer cleanly.
      if (text === '' || text.startsWith('{')) throw new NetworkError(this.server.target.url.host, 'ECONNRESET');
      throw notKubernetes(this.server, 'something other than JSON');
    });
  }

  /** For a read that the releases of one run make alike, such as a list. They must not change the answer. */
  shared<Value>({ signal, ...request }: Request): Promise<Value> {
    return this.batchOf(request)(undefined, { signal }) as Promise<Value>;
  }

  private readonly batchOf = memoize(
    (request: Request) => batched((_: undefined[], call) => this.json({ ...request, ...call })),
    JSON.stringify,
  );

  text(request: Request): Promise<string> {
    return this.send(request, (answer) => this.server.read(answer));
  }

  /** `take` is part of the attempt, so a body that is cut short is asked for again. */
  async send<Value>(request: Request, take: (answer: Incoming) => Promise<Value>): Promise<Value> {
    const outage: { from: number; to?: number } = { from: this.server.now() };
    const isRead = !request.method && !request.optional;
    try {
      return await this.retried(request, take, (failures) => isRead && failures === 1 && this.outages.push(outage));
    } finally {
      outage.to = this.server.now();
    }
  }

  private async retried<Value>(
    request: Request,
    take: (answer: Incoming) => Promise<Value>,
    onRetry: (failures: number) => void,
  ) {
    const { server } = this;
    let signal = this.signalOf(request);
    let doubted = false;
    let since: number | undefined;
    let downAt = -Infinity;
    let renewed = false;
    for (let failures = 1; ; failures++) {
      const result = await this.attempt(request, take, signal);
      if ('value' in result) return result.value;
      const { error, failure, line, askedMs = 0, startedAt } = result;
      const status = 'status' in failure ? failure.status : undefined;
      if (request.write && line && (status === undefined || status === 502 || status === 504)) {
        doubted = true;
        signal = server.closed;
      }
      signal.throwIfAborted();
      if (status === 401 && line && server.credentials.renewable && !renewed) {
        server.credentials.refused(line.credential);
        renewed = true;
        continue;
      }
      renewed &&= status === 401;
      const now = performance.now();
      since ??= startedAt;
      if ('code' in failure && failure.code === 'ECONNREFUSED') downAt = now;
      const attempts = { failures, elapsedMs: now - since, sinceDownMs: now - downAt, optional: request.optional };
      if (!worthRetrying(failure, { ...attempts, answered: server.answered }))
        throw doubted && (status === undefined || status > 501) ? unanswered(request, `: ${error.message}`) : error;
      if (line && (status === undefined || status >= 500)) request.onDoubt?.();
      onRetry(failures);
      await pause(askedMs + backoffMs(failures), signal);
    }
  }

  private attempt<Value>(request: Request, take: (answer: Incoming) => Promise<Value>, signal: AbortSignal) {
    const { guard, urgent, mode } = request;
    const queued = <Result>(work: () => Promise<Result>) =>
      urgent || mode === 'watch' ? work() : this.inFlight.run(work, signal, guard ? 'first' : 'rest');
    const run = async () => {
      let startedAt = performance.now();
      const failed = (error: unknown, line?: Line): Failed & { startedAt: number } => {
        if (!isTransient(error)) throw error;
        return { error, failure: { code: error.code }, line, startedAt };
      };
      const line = await this.server.open(signal).catch(failed);
      if ('error' in line) return line;
      await guard?.();
      return queued(async () => {
        startedAt = performance.now();
        const exchange = (until: AbortSignal) => this.exchange(line, request, take, until);
        return { ...(await (request.write ? this.awaited(request, exchange, signal) : exchange(signal))), startedAt };
      }).catch((error) => failed(error, line));
    };
    // A guard is asked when its write is next, not when it joins the queue. It holds no place in flight, so it may
    // make requests of its own.
    return guard && !urgent ? this.guarded.run(run, signal) : run();
  }

  private async awaited<Value>(
    request: Request,
    exchange: (until: AbortSignal) => Promise<Value>,
    signal: AbortSignal,
  ) {
    signal.throwIfAborted();
    const { server, writeTimeoutMs } = this;
    if (!writeTimeoutMs) return exchange(server.closed);
    const timeout = new AbortController();
    const timer = setTimeout(
      () => timeout.abort(unanswered(request, ` within ${formatDuration(writeTimeoutMs)}`)),
      writeTimeoutMs,
    );
    const forget = onAbort(server.closed, () => timeout.abort(server.closed.reason));
    return exchange(timeout.signal).finally(() => {
      clearTimeout(timer);
      forget();
    });
  }

  private async exchange<Value>(
    line: Line,
    request: Request,
    take: (answer: Incoming) => Promise<Value>,
    signal: AbortSignal,
  ): Promise<{ value: Value } | Failed> {
    const answer = await this.server.exchange(line, request, signal);
    if (answer.status < 300) return { value: await take(answer) };
    const text = await this.server.read(answer);
    if (answer.status < 400) throw notKubernetes(this.server, `a redirect (${answer.status})`);
    const status = statusOf(answer.status, parseJson(text) ?? text);
    const failed = {
      error: refusal(status, request.subject),
      failure: { status: status.code, message: status.message },
      line,
    };
    const askedMs = retryAfterMs(answer.headers['retry-after']);
    if (answer.status !== 429) return { ...failed, askedMs };
    // Waiting in its place slows the whole queue down, which is what the server asks for.
    await pause(askedMs, signal);
    return failed;
  }
}

export function notKubernetes({ target }: Server, what: string): ShipError {
  return new ShipError({
    reason: 'NotKubernetes',
    message: `${target.identity.server} answered with ${what}, unlike a Kubernetes API server`,
    remedy: "Check the kubeconfig's server address, and whether a login page or proxy stands in the way.",
  });
}

function unanswered({ subject }: Request, how: string): Unanswered {
  return new Unanswered({
    reason: 'NoAnswer',
    message: `the API server did not answer the request to ${subject.action}${how}`,
    remedy: 'Check the API server, its admission webhooks, and any proxy in front of it.',
  });
}
