import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { start } from '../servers.js';
import { read, strictPatch, typeFor } from './machinery.js';

const REFRESH = 'argocd.argoproj.io/refresh';

/**
 * Argo CD's API, in front of the Applications in the cluster. It follows Get, Sync and TerminateOperation in
 * server/application/application.go of Argo CD 3.6.0, and knows no projects.
 */
export async function startArgoServer(token) {
  async function answer(request) {
    const { pathname, searchParams } = new URL(request.url, 'http://argocd');
    const [, name, tail] = /^\/api\/v1\/applications\/([^/]+)(\/sync|\/operation)?$/.exec(pathname) ?? [];
    if (request.headers.authorization !== `Bearer ${token}`) return [401, { message: 'invalid session' }];
    const body = request.method === 'POST' ? await json(request) : {};
    const ref = { ...typeFor('Application'), name, namespace: body.appNamespace ?? searchParams.get('appNamespace') };
    const app = name && (await read(ref));
    if (!app) return [403, { message: 'permission denied' }];
    if (tail === '/operation') await strictPatch(ref, { status: { operationState: { phase: 'Terminating' } } });
    if (tail === '/sync') {
      if (app.operation) return [400, { message: 'another operation is already in progress' }];
      const sync = { revision: app.status.sync.revision, syncOptions: body.syncOptions?.items };
      await strictPatch(ref, {
        operation: { sync, initiatedBy: { username: 'ci' } },
        status: { operationState: null },
      });
    }
    if (searchParams.has('refresh')) {
      await strictPatch(ref, { metadata: { annotations: { [REFRESH]: searchParams.get('refresh') } } });
      while ((await read(ref)).metadata.annotations?.[REFRESH]) await sleep(100);
    }
    const { apiVersion: _version, kind: _kind, ...rest } = await read(ref);
    return [200, rest];
  }
  const server = createServer(async (request, response) => {
    const [status, body] = await answer(request);
    response.writeHead(status).end(JSON.stringify(body));
  });
  const { port, stop } = await start(server);
  return { url: `http://127.0.0.1:${port}`, stop };
}
