import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { listen } from '../listen.js';
import { cancelUpload, continueUpload, finishUpload, getBlob, startUpload, uploadStatus } from './blobs.js';
import { deleteManifest, getManifest, listReferrers, listTags, putManifest } from './manifests.js';
import { type Answer, type Call, json, type Repository, refusal } from './protocol.js';

export type EmbeddedRegistry = {
  /** As `localhost:PORT`. */
  host: string;
  close(): Promise<void>;
};

const ROUTE = /^\/v2\/(.+?)\/(blobs\/uploads|blobs|manifests|tags|referrers)\/([^/]*)$/;
const NAME_PART = /^[a-z0-9]+(?:(?:\.|_{1,2}|-+)[a-z0-9]+)*$/;

const HANDLERS: Record<string, (call: Call) => Answer> = {
  'GET blobs': getBlob,
  'POST blobs/uploads': startUpload,
  'PATCH blobs/uploads': continueUpload,
  'PUT blobs/uploads': finishUpload,
  'GET blobs/uploads': uploadStatus,
  'DELETE blobs/uploads': cancelUpload,
  'GET manifests': getManifest,
  'PUT manifests': putManifest,
  'DELETE manifests': deleteManifest,
  'GET tags': listTags,
  'GET referrers': listReferrers,
};

/** An OCI registry in memory, on a free loopback port, without TLS or login. */
export async function startRegistry({ referrers = false } = {}): Promise<EmbeddedRegistry> {
  const repositories = new Map<string, Repository>();
  const server = createServer(async (request, response) => {
    const { status, headers, body } = await answer(request, repositories, referrers).catch((error) =>
      refusal(400, 'UNSUPPORTED', String(error)),
    );
    const version = { 'docker-distribution-api-version': 'registry/2.0' };
    response.writeHead(status, { ...version, ...headers, 'content-length': body?.length ?? 0 }).end(body);
  });
  // A client that is busy for a while must not find its connection closed as it reuses it.
  server.keepAliveTimeout = 0;
  return {
    host: `localhost:${await listen(server)}`,
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}

async function answer(request: IncomingMessage, repositories: Map<string, Repository>, referrers: boolean) {
  const { pathname, searchParams: query } = new URL(request.url ?? '/', 'http://localhost');
  const body = await buffer(request);
  if (pathname === '/v2/' || pathname === '/v2') return json(200, {});
  if (pathname === '/v2/_catalog') {
    const used = [...repositories].filter(([, { manifests }]) => manifests.size > 0);
    return json(200, { repositories: used.map(([name]) => name).sort() });
  }
  const [, name, kind, reference = ''] = ROUTE.exec(decodeURIComponent(pathname)) ?? [];
  if (!name) return refusal(404, 'UNSUPPORTED', 'no such endpoint');
  if (!name.split('/').every((part) => NAME_PART.test(part)))
    return refusal(400, 'NAME_INVALID', 'invalid repository name');
  const handler = HANDLERS[`${request.method === 'HEAD' ? 'GET' : request.method} ${kind}`];
  if (!handler) return refusal(405, 'UNSUPPORTED', 'the operation is unsupported');
  const repository = repositories.get(name) ?? emptyRepository();
  repositories.set(name, repository);
  return handler({ name, reference, query, headers: request.headers, body, repository, repositories, referrers });
}

function emptyRepository(): Repository {
  return { blobs: new Map(), uploads: new Map(), manifests: new Map(), tags: new Map() };
}
