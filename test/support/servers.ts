import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createSecureServer } from 'node:http2';
import { createServer as createHttpsServer } from 'node:https';
import { connect, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { listen } from '../../sandbox/listen.js';
import { once } from '../../src/system/once.js';
import { scratch } from './sandbox.js';

/** A self-signed certificate, which is its own authority, or one that `issuer` signed. */
export function selfSigned(names = 'IP:127.0.0.1', subject = 'ship-test', issuer?: { key: string; cert: string }) {
  const file = issuer && join(scratch(), 'issuer.pem');
  if (file) writeFileSync(file, issuer.key + issuer.cert);
  const args = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -keyout - -subj /CN=${subject}${file ? ` -CA ${file} -CAkey ${file}` : ''}`;
  const pem = execFileSync('openssl', [...args.split(' '), '-addext', `subjectAltName=${names}`], { stdio: 'pipe' });
  const [key, cert] = String(pem).split(/(?=-----BEGIN CERTIFICATE)/);
  return { key, cert };
}

export const loopbackCertificate = once(() => selfSigned());

/** Listens on loopback, and can cut its connections, stop, and come back on the same port. */
export async function start(server: Server) {
  const sockets = new Set<Socket>();
  let connections = 0;
  server.on('connection', (socket) => {
    connections++;
    sockets.add(socket.on('error', () => {}).on('close', () => sockets.delete(socket)));
  });
  const port = await listen(server);
  const cut = () => {
    for (const socket of sockets) socket.destroy();
  };
  return {
    port,
    connections: () => connections,
    cut,
    stop() {
      server.close();
      cut();
    },
    resume: () => new Promise<void>((resolve) => server.listen(port, '127.0.0.1', resolve)),
  };
}

/** A server that lasts for one test. */
export async function serve(protocol: 'http' | 'https' | 'h2', handler, options = {}) {
  const tls = () => ({ ...loopbackCertificate(), ...options });
  const make = {
    http: () => createServer(),
    https: () => createHttpsServer(tls()),
    h2: () => createSecureServer(tls()),
  };
  const server: Server = make[protocol]().on('request', handler);
  const running = await start(server);
  onTestFinished(running.stop);
  return { ...running, server, url: `${protocol === 'http' ? 'http' : 'https'}://127.0.0.1:${running.port}` };
}

/** A forward proxy that leads to one loopback port, whatever is asked for. */
export async function forwardProxy(port: number, status = 200) {
  const seen = [];
  const tunnels = [];
  const note = ({ method, url, headers }) => seen.push({ method, url, login: headers['proxy-authorization'] });
  const proxy = await serve('http', (request, response) => {
    note(request);
    response.end('from the proxy');
  });
  proxy.server.on('connect', (request, client) => {
    note(request);
    client.write(`HTTP/1.1 ${status} -\r\n\r\n`);
    if (status !== 200) return client.end();
    const upstream = connect(port, '127.0.0.1').on('error', () => client.destroy());
    client.pipe(upstream).pipe(client);
    tunnels.push(upstream);
  });
  /** The open tunnels go silent without closing. */
  const freeze = () => tunnels.map((upstream) => upstream.unpipe());
  return { ...proxy, seen, freeze };
}
