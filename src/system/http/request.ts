import http, { type Agent, type IncomingHttpHeaders, type IncomingMessage } from 'node:http';
import https from 'node:https';
import type { Readable } from 'node:stream';
import { createSecureContext, rootCertificates } from 'node:tls';
import { onAbort } from '../abort.js';
import { ShipError } from '../errors.js';
import type { Call } from '../logger.js';
import { agentFor, dial, proxyLogin } from './dial.js';
import { NetworkError, networkError } from './network-error.js';
import { proxyFor } from './proxy.js';

export type HttpRequest = Call & {
  method?: string;
  headers?: Record<string, string | string[] | undefined>;
  /** A stream goes chunked unless `content-length` is given. It is used up: make a new one for a retry. */
  body?: string | Uint8Array | Readable;
  /** How long nothing may move in either direction. Default: a minute. */
  idleMs?: number;
  /** PEM certificates to trust beside Node's own. */
  ca?: string;
};

/** Take the body in exactly one way, or the connection stays busy. */
export type HttpResponse = {
  status: number;
  headers: IncomingHttpHeaders;
  /** For `for await` or `pipeline`. Throws `NetworkError` where it is cut short. */
  body: AsyncIterable<Buffer>;
  /** Refuses more than `limit` bytes; by default 64 MiB. */
  buffer(limit?: number): Promise<Buffer>;
  text(limit?: number): Promise<string>;
  discard(): void;
};

const IDLE_MS = 60_000;
const LONGEST_BODY = 64 * 1024 * 1024;
const agents = new Map<string, Agent>();

/** One request on a kept-alive connection. Any status is an answer; nothing is retried or redirected. */
export async function request(address: string | URL, options: HttpRequest = {}): Promise<HttpResponse> {
  const url = new URL(address);
  const proxy = proxyFor(url);
  const key = [url.origin, proxy, options.ca].join(' ');
  let agent = agents.get(key);
  if (!agent) {
    const secureContext = options.ca ? createSecureContext({ ca: [...rootCertificates, options.ca] }) : undefined;
    const route = { url, proxy, tls: { secureContext } };
    agent = agentFor(url, () => dial(proxy && url.protocol === 'http:' ? { url: proxy } : route));
    agents.set(key, agent);
  }
  const path = url.pathname + url.search;
  // Proxies commonly allow tunnels to port 443 alone, and expect plain HTTP by its whole URL.
  if (!proxy || url.protocol === 'https:') return requestOn(agent, url, path, options);
  return requestOn(agent, url, url.origin + path, {
    ...options,
    headers: { ...options.headers, ...proxyLogin(proxy) },
  });
}

/** The same on the caller's own pool, with `path` sent as it is. */
export function requestOn(agent: Agent, url: URL, path: string, options: HttpRequest): Promise<HttpResponse> {
  const { method = 'GET', body, signal, idleMs = IDLE_MS } = options;
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const given = Object.entries(options.headers ?? {}).filter(([, value]) => value !== undefined);
    const streamed = typeof body === 'object' && 'pipe' in body;
    const length = body === undefined || streamed ? {} : { 'content-length': Buffer.byteLength(body) };
    const headers = { 'user-agent': 'ship', ...length, ...Object.fromEntries(given) };
    const outgoing = (url.protocol === 'https:' ? https : http).request(url.origin, { agent, method, path, headers });
    let cause: unknown;
    const stop = (reason: unknown) => {
      cause ??= reason;
      reject(cause);
      outgoing.destroy();
    };
    const forget = onAbort(signal, () => stop(signal?.reason));
    outgoing.setTimeout(idleMs, () => stop(new NetworkError(url.host, 'ETIMEDOUT')));
    outgoing.on('error', (error) => stop(networkError(url.host, error)));
    outgoing.on('close', () => {
      forget();
      if (streamed) body.destroy();
    });
    outgoing.on('response', (incoming) => {
      // A server that refuses an upload early need not read the rest of it.
      incoming.on('end', () => outgoing.writableEnded || outgoing.destroy());
      resolve(responseOf(url.host, incoming, (error) => cause ?? networkError(url.host, error)));
    });
    if (streamed) body.on('error', stop).pipe(outgoing);
    else outgoing.end(body);
  });
}

function responseOf(host: string, incoming: IncomingMessage, explain: (error: unknown) => unknown): HttpResponse {
  async function* chunks(): AsyncGenerator<Buffer> {
    try {
      yield* incoming;
    } catch (error) {
      throw explain(error);
    }
  }
  const body = chunks();
  const buffer = (limit = LONGEST_BODY) => collect(host, body, limit);
  return {
    status: incoming.statusCode ?? 0,
    headers: incoming.headers,
    body,
    buffer,
    text: async (limit) => (await buffer(limit)).toString(),
    discard: () => void incoming.resume(),
  };
}

export async function collect(host: string, body: AsyncIterable<Buffer>, limit: number): Promise<Buffer> {
  const parts: Buffer[] = [];
  let size = 0;
  for await (const part of body) {
    size += part.length;
    if (size > limit)
      throw new ShipError({
        reason: 'AnswerTooLarge',
        message: `${host} answered with more than ${limit} bytes`,
        remedy: 'Check that the address is the right one.',
      });
    parts.push(part);
  }
  return Buffer.concat(parts);
}
