import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import type { IncomingHttpHeaders } from 'node:http';
import { createSecureServer, type Http2ServerRequest, type Http2ServerResponse } from 'node:http2';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { Server } from '../../src/kubernetes/client/server.js';
import { findTarget } from '../../src/kubernetes/client/target.js';
import { sandbox, scratch } from './sandbox.js';
import { loopbackCertificate, start } from './servers.js';

export type Seen = {
  method: string;
  /** Without the query. */
  path: string;
  query: URLSearchParams;
  headers: IncomingHttpHeaders;
  body: string;
  bytes: Buffer;
  /** Whether it would change the cluster: dry runs and access reviews do not. */
  write: boolean;
  watch: boolean;
  /** The API server's answer, where the request got that far. */
  status?: number;
};

export type Fault = {
  delayMs?: number;
  /** Cuts the request, before the API server sees it or after it has answered. */
  drop?: 'before' | 'after';
  /** Answers with this status in the API server's place. */
  refuse?: number;
  message?: string;
  headers?: Record<string, string>;
  /** Awaited once the API server has answered, before the client hears of it: the moment to kill a client. */
  after?: () => unknown;
};

/** Asked before a request is forwarded, and awaited. Nothing means no fault. */
export type Rule = (request: Seen) => Fault | undefined | Promise<Fault | undefined>;

export type FaultProxy = Awaited<ReturnType<typeof startFaultProxy>>;

const PASSED = /^(accept|accept-encoding|content-type|user-agent|impersonate-.*)$/;
const HOP_BY_HOP = /^(:.*|connection|keep-alive|transfer-encoding)$/;

/**
 * A TLS proxy on loopback in front of the sandbox's API server. Point a client at `kubeconfig`, and `close()` it after.
 * `user` adds fields to the kubeconfig's user, such as `as`.
 */
export async function startFaultProxy({ http2 = true, user = {} } = {}) {
  const upstream = new Server(findTarget({ kubeconfig: sandbox.kubeconfig }), () => {});
  const token = randomBytes(16).toString('hex');
  const requests: Seen[] = [];
  const rules = new Set<Rule>();
  const watches = new Set<() => void>();
  let silent = false;

  async function relay(request: Http2ServerRequest, response: Http2ServerResponse) {
    if (request.headers.authorization !== `Bearer ${token}`) return refuse(response, { refuse: 401 });
    const gone = new AbortController();
    response.on('close', () => gone.abort());
    const seen = describe(request, await buffer(request));
    requests.push(seen);
    let fault: Fault | undefined;
    for (const rule of [...rules]) fault ??= await rule(seen);
    if (fault?.delayMs) await delay(fault.delayMs);
    if (fault?.drop === 'before') return cut(response);
    if (fault?.refuse) return refuse(response, fault);
    if (seen.watch) {
      const end = () => cut(response);
      watches.add(end);
      response.on('close', () => watches.delete(end));
    }
    await forward(request.url, seen, response, fault, seen.watch ? gone.signal : upstream.closed);
  }

  // A write goes through even if its client has died meanwhile, as it would on a real network.
  async function forward(path: string, seen: Seen, response: Http2ServerResponse, fault: Fault | undefined, signal) {
    const answer = await upstream
      .open(signal)
      .then(({ credential, transport }) =>
        transport.send({
          method: seen.method,
          path: upstream.target.url.pathname.replace(/\/$/, '') + path,
          headers: { ...credential.headers, ...pick(seen.headers, (name) => PASSED.test(name)) },
          body: seen.bytes.length > 0 ? seen.bytes : undefined,
          idleMs: 600_000,
          signal,
        }),
      )
      .catch(() => undefined);
    seen.status = answer?.status;
    if (answer) await fault?.after?.();
    if (!answer || fault?.drop === 'after') return cut(response);
    try {
      response.writeHead(answer.status, {
        ...pick(answer.headers, (name) => !HOP_BY_HOP.test(name)),
        ...fault?.headers,
      });
      if (!http2) response.flushHeaders();
      for await (const chunk of answer.body) if (!(seen.watch && silent)) response.write(chunk);
      response.end();
    } catch {
      cut(response);
    }
  }

  const { key, cert } = loopbackCertificate();
  const server = http2
    ? createSecureServer({ key, cert, allowHTTP1: true, maxSessionMemory: 512 })
    : createServer({ key, cert });
  server.on('request', (request, response) =>
    relay(request, response).catch((error) => {
      cut(response);
      // A client may die while it sends. Anything else is a fault in a test's rule, and must fail the run.
      if (request.readableEnded) throw error;
    }),
  );
  const running = await start(server);
  const url = `https://127.0.0.1:${running.port}`;
  const { context: name, namespace } = upstream.target.identity;
  const kubeconfig = join(scratch(), 'kubeconfig');
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': name,
    clusters: [{ name, cluster: { server: url, 'certificate-authority-data': btoa(cert) } }],
    users: [{ name, user: { token, ...user } }],
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
  };
  writeFileSync(kubeconfig, JSON.stringify(config), { mode: 0o600 });

  /** The first rule to give a fault decides. Returns a function that removes the rule. */
  function intercept(rule: Rule) {
    rules.add(rule);
    return () => void rules.delete(rule);
  }

  return {
    kubeconfig,
    url,
    /** Every request so far, in order of arrival. */
    requests,
    writes: () => requests.filter(({ write }) => write),
    /** How many connections were ever opened. */
    connections: running.connections,
    intercept,
    /** The fault for the next `times` requests that match. */
    fail(matches: (request: Seen) => boolean, fault: Fault, times = 1) {
      let left = times;
      return intercept((request) => (matches(request) && left-- > 0 ? fault : undefined));
    },
    /** Returns how many were open. */
    cutWatches: () => [...watches].map((end) => end()).length,
    /** From now on watches stay open, and tell nothing. */
    silenceWatches() {
      silent = true;
    },
    cutConnections: running.cut,
    /** Connections are cut and refused until `resume`, as while an API server restarts. */
    stop: running.stop,
    resume: running.resume,
    close() {
      running.stop();
      upstream.close();
    },
  };
}

function describe({ method, url, headers }: Http2ServerRequest, bytes: Buffer): Seen {
  const body = bytes.toString();
  const { pathname: path, searchParams: query } = new URL(url, 'https://proxy');
  const asks = /^\/apis\/(authorization|authentication)\.k8s\.io\//.test(path);
  const dry = query.has('dryRun') || (method === 'DELETE' && body.includes('"dryRun"'));
  const write = !['GET', 'HEAD'].includes(method) && !dry && !asks;
  return { method, path, query, headers, body, bytes, write, watch: ['true', '1'].includes(query.get('watch') ?? '') };
}

function pick(headers: IncomingHttpHeaders, wanted: (name: string) => boolean) {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => wanted(name)));
}

function refuse(
  response: Http2ServerResponse,
  { refuse: code = 500, message = 'refused by the proxy', headers }: Fault,
) {
  response.writeHead(code, { 'content-type': 'application/json', ...headers });
  response.end(JSON.stringify({ kind: 'Status', apiVersion: 'v1', status: 'Failure', code, message }));
}

function cut(response: Http2ServerResponse) {
  response.destroy(new Error('cut by the proxy'));
}
