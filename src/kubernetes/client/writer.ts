import { ApiError, type Cluster, type ClusterReader, FIELD_MANAGER, hasStatus } from '../cluster.js';
import { type KubeObject, nameOf, type ObjectRef, refOf } from '../objects/object.js';
import { type Discovery, segment } from './discovery.js';
import { linesOf } from './listing.js';
import { APPLY_PATCH, about } from './reader.js';
import type { Request, Requests } from './requests.js';

type Parts = { reader: ClusterReader; requests: Requests; discovery: Discovery };

export function clusterOf(parts: Parts, guard?: () => Promise<void>): Cluster {
  const { reader, requests, discovery } = parts;
  const write = async (verb: string, ref: ObjectRef, request: Omit<Request, 'path' | 'subject'>) => {
    const own = await discovery.servedPathOf(ref, request);
    const path = request.method === 'POST' ? own.slice(0, own.lastIndexOf('/')) : own;
    return requests.json<KubeObject>({ ...request, ...about(verb, ref), path, guard, write: true });
  };
  const query = { fieldManager: FIELD_MANAGER };

  return {
    ...reader,

    apply: (object, { signal, force = true, manager = FIELD_MANAGER } = {}) =>
      write('apply', refOf(object), {
        method: 'PATCH',
        query: { fieldManager: manager, force, fieldValidation: 'Strict' },
        body: object,
        contentType: APPLY_PATCH,
        signal,
      }),

    create: (body, { signal } = {}) => write('create', refOf(body), { method: 'POST', query, body, signal }),

    replace: (body, { signal } = {}) => write('replace', refOf(body), { method: 'PUT', query, body, signal }),

    async patch(ref, body, { signal, manager = FIELD_MANAGER } = {}) {
      let doubted = false;
      const onDoubt = () => {
        if (Array.isArray(body) && !repeatable(body)) throw outcomeUnknown(ref);
        doubted = true;
      };
      const contentType = `application/${Array.isArray(body) ? 'json' : 'merge'}-patch+json`;
      const request = { method: 'PATCH', query: { fieldManager: manager }, body, contentType, onDoubt, signal };
      return write('patch', ref, request).catch((error) => {
        // The patch may have failed its own test because its first attempt landed.
        throw doubted && Array.isArray(body) && hasStatus(error, 422) ? outcomeUnknown(ref) : error;
      });
    },

    async delete(ref, { signal, uid, resourceVersion, sole, propagation } = {}) {
      let pinned: string | undefined;
      if (!uid && !resourceVersion && !sole) {
        // Unless it names the uid, a retry could delete the successor that a controller has made meanwhile.
        const live = await reader.get(ref, { signal }).catch((error) => {
          if (hasStatus(error, 403)) return 'unreadable' as const;
          throw error;
        });
        if (!live) return false;
        if (live !== 'unreadable') pinned = live.metadata.uid;
      }
      let doubted = false;
      const onDoubt = () => {
        doubted = true;
      };
      const body = {
        propagationPolicy: propagation ?? 'Background',
        preconditions: { uid: uid ?? pinned, resourceVersion },
      };
      try {
        await write('delete', ref, { method: 'DELETE', body, onDoubt, signal });
        return true;
      } catch (error) {
        if (hasStatus(error, 404) || (pinned && hasStatus(error, 409))) return doubted;
        throw error;
      }
    },

    async *logLines({ namespace, name, container, previous, follow, lines, since }, { signal } = {}) {
      const request: Request = {
        path: `/api/v1/namespaces/${segment(namespace)}/pods/${segment(name)}/log`,
        query: { container, previous, follow, tailLines: lines, sinceTime: since, timestamps: true },
        subject: { action: `read the log of Pod/${name}`, object: `Pod/${name}` },
        ...{ mode: 'watch', optional: true, signal },
      };
      yield* linesOf(await requests.send(request, async ({ body }) => body));
    },

    exec: async (execution, call = {}) =>
      (await import('./exec.js')).exec(requests.server, execution, requests.signalOf(call)),

    forward: async (to, call = {}) =>
      (await import('./port-forward.js')).forwardPort(requests.server, to, requests.signalOf(call)),

    guarded: (next) =>
      clusterOf(parts, async () => {
        await guard?.();
        await next();
      }),

    close: () => requests.server.close(),
  };
}

/** Whether a JSON patch can be sent twice: it checks the object first, or it shifts no list. */
function repeatable(patch: { op?: string; path?: string }[]): boolean {
  if (patch.some(({ op, path }) => op === 'test' || path === '/metadata/resourceVersion')) return true;
  return patch.every(({ op, path = '' }) => op === 'replace' || (op !== 'move' && !/\/(\d+|-)$/.test(path)));
}

function outcomeUnknown(ref: ObjectRef): ApiError {
  const object = nameOf(ref);
  const message = `The answer to a patch of ${object} was lost, and the patch may have been applied`;
  return new ApiError({ reason: 'Conflict', object, message, remedy: 'Look at the object, then run again.' }, 409);
}
