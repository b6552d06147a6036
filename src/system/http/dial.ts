import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import net, { type Socket } from 'node:net';
import { unescape as decode } from 'node:querystring';
import tls, { type ConnectionOptions } from 'node:tls';
import { onAbort } from '../abort.js';
import { NetworkError, networkError } from './network-error.js';
import { hostnameOf, portOf } from './proxy.js';

/** How to reach a server. */
export type Route = { url: URL; proxy?: URL; tls?: ConnectionOptions };

const CONNECT_TIMEOUT_MS = 10_000;

/** A connected socket: through the proxy's tunnel if there is one, and after the handshake for `https:`. */
export async function dial({ url, proxy, tls: options }: Route, cancel?: AbortSignal): Promise<Socket> {
  const stop = new AbortController();
  const abort = () => stop.abort();
  const timer = setTimeout(abort, CONNECT_TIMEOUT_MS);
  const forget = onAbort(cancel, abort);
  const host = hostnameOf(url);
  let socket: Socket | undefined;
  try {
    socket = proxy ? await tunnel(proxy, url, stop.signal) : net.connect({ host, port: portOf(url) });
    if (!proxy) await once(socket, 'connect', stop);
    // Whoever takes the socket adds a listener later; a reset in between must not end the process.
    socket.setNoDelay(true).on('error', () => {});
    if (url.protocol !== 'https:') return socket;
    // `host` is what the certificate is checked against; an address may not be sent as a server name.
    const name = options?.servername ?? host;
    socket = tls.connect({ ...options, socket, host: name, servername: net.isIP(name) ? undefined : name });
    socket.on('error', () => {});
    await once(socket, 'secureConnect', stop);
    return socket;
  } catch (error) {
    socket?.destroy();
    const peer = proxy && !socket ? `the proxy ${proxy.host}` : url.host;
    throw stop.signal.aborted ? new NetworkError(peer, 'ETIMEDOUT') : networkError(peer, error);
  } finally {
    clearTimeout(timer);
    forget();
  }
}

/** A pool of HTTP/1.1 connections to `url`, each made by `open`. Idle ones do not keep the process alive. */
export function agentFor(url: URL, open: () => Promise<Socket>): http.Agent {
  const agent = new (url.protocol === 'https:' ? https : http).Agent({ keepAlive: true });
  return Object.assign(agent, {
    createConnection(_options: unknown, done: (error: unknown, socket?: Socket) => void) {
      open().then((socket) => done(null, socket), done);
    },
  });
}

export function proxyLogin({ username, password }: URL): Record<string, string> {
  if (!username && !password) return {};
  return { 'proxy-authorization': `Basic ${Buffer.from(decode(`${username}:${password}`)).toString('base64')}` };
}

async function tunnel(proxy: URL, url: URL, signal: AbortSignal): Promise<Socket> {
  const path = `${url.hostname}:${portOf(url)}`;
  const host = hostnameOf(proxy);
  const request = (proxy.protocol === 'https:' ? https : http).request({
    method: 'CONNECT',
    host,
    servername: net.isIP(host) ? '' : host,
    port: portOf(proxy),
    path,
    headers: { host: path, ...proxyLogin(proxy) },
    agent: false,
    signal,
  });
  const [{ statusCode = 0 }, socket] = (await once(request.end(), 'connect')) as [IncomingMessage, Socket];
  if (statusCode === 200) return socket;
  socket.destroy();
  const code = statusCode >= 500 ? 'EPROXYFAILED' : 'EPROXYREFUSED';
  throw new NetworkError(url.host, code, `the proxy ${proxy.host} answered ${statusCode}`);
}
