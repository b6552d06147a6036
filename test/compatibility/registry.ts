import { createServer, request } from 'node:http';
import { listen } from '../../sandbox/listen.js';
import { startRegistry } from '../../sandbox/registry/server.js';

/** Commits and hashes hold an image's name, so it can have no port in it. Ship reaches this host by a loopback proxy. */
export const REGISTRY = 'registry.test';
export const IMAGE = `${REGISTRY}/shop`;

/** Base64 by path under the repository, in an order in which it can be pushed. */
type Content = Record<string, string>;

/** A registry that holds `content`. `env` leads ship to it, and to no other host but loopback. */
export async function openRegistry(content: Content = {}) {
  const registry = await startRegistry();
  const root = `http://${registry.host}/v2/shop`;
  const writes: string[] = [];
  const proxy = createServer((incoming, response) => {
    const { method = '', headers } = incoming;
    const url = new URL(incoming.url ?? '');
    if (url.host !== REGISTRY) return void response.writeHead(403).end();
    if (!['GET', 'HEAD'].includes(method)) writes.push(`${method} ${url.pathname}`);
    const upstream = request(new URL(url.pathname + url.search, root), { method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers)),
    );
    incoming.pipe(upstream.on('error', () => response.destroy()));
  }).on('connect', (_request, socket) => socket.on('error', () => {}).end('HTTP/1.1 403 Forbidden\r\n\r\n'));
  const address = `http://127.0.0.1:${await listen(proxy)}`;

  for (const [path, base64] of Object.entries(content)) {
    const body = Buffer.from(base64, 'base64');
    const [kind, digest] = path.split('/');
    const response = await (kind === 'blobs'
      ? fetch(`${root}/blobs/uploads/?digest=${digest}`, { method: 'POST', body })
      : fetch(`${root}/${path}`, {
          method: 'PUT',
          body,
          headers: { 'content-type': JSON.parse(`${body}`).mediaType },
        }));
    if (!response.ok) throw new Error(`cannot restore ${path}: ${await response.text()}`);
  }

  async function dump(): Promise<Content> {
    const found: Content = {};
    async function add(path: string) {
      const body = Buffer.from(await (await fetch(`${root}/${path}`)).arrayBuffer());
      const { manifests = [], config = [], layers = [] } = path.startsWith('manifests') ? JSON.parse(`${body}`) : {};
      for (const { digest } of manifests) await add(`manifests/${digest}`);
      for (const { digest } of layers.concat(config)) await add(`blobs/${digest}`);
      found[path] = body.toString('base64');
    }
    for (const tag of (await (await fetch(`${root}/tags/list`)).json()).tags) await add(`manifests/${tag}`);
    return found;
  }

  return {
    env: { HTTP_PROXY: address, HTTPS_PROXY: address, NO_PROXY: 'localhost,127.0.0.1' },
    writes,
    dump,
    close() {
      proxy.close().closeAllConnections();
      return registry.close();
    },
  };
}
