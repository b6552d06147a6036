import type { Socket } from 'node:net';
import { agentFor } from '../../system/http/dial.js';
import { collect, requestOn } from '../../system/http/request.js';
import type { Call } from '../../system/logger.js';
import { type ClusterReader, FIELD_MANAGER } from '../cluster.js';
import { type KubeObject, nameOf, type ObjectRef, refOf, typeOf } from '../objects/object.js';
import { denied } from './access.js';
import { type Discovery, ifAbsent, segment } from './discovery.js';
import { follow, listAll } from './listing.js';
import { notKubernetes, type Request, type Requests } from './requests.js';

export const APPLY_PATCH = 'application/apply-patch+yaml';
const LONGEST_RELAYED = 16 * 1024 * 1024;

/** What every request about one object has in common. */
export function about(verb: string, ref: ObjectRef): Pick<Request, 'subject' | 'urgent'> {
  const object = nameOf(ref);
  return {
    subject: { action: `${verb} ${object}`, object, secret: verb !== 'get' && typeOf(ref) === 'Secret' },
    // The lock must be renewed on time, however many requests are waiting.
    urgent: typeOf(ref) === 'Lease.coordination.k8s.io',
  };
}

export function readerOf(requests: Requests, discovery: Discovery): ClusterReader {
  const { server } = requests;
  let version: string | undefined;
  const dryRun = async (
    ref: ObjectRef,
    patch: Pick<Request, 'body' | 'contentType' | 'query'>,
    { signal }: Call = {},
  ) =>
    requests.json<KubeObject>({
      ...patch,
      method: 'PATCH',
      path: await discovery.servedPathOf(ref, { signal }),
      query: { dryRun: 'All', fieldManager: FIELD_MANAGER, ...patch.query, fieldValidation: 'Strict' },
      ...about('apply', ref),
      signal,
    });
  return {
    identity: server.target.identity,
    now: () => server.now(),
    outages: () =>
      requests.outages.map(({ from, to = server.now() }) => ({ from, to })).sort((a, b) => a.from - b.from),

    async version({ signal } = {}) {
      const subject = { action: "read the cluster's version" };
      version ??= (await requests.json<{ gitVersion?: string }>({ path: '/version', subject, signal })).gitVersion;
      if (!version) throw notKubernetes(server, 'no version');
      return version;
    },

    resource: (type, call) => discovery.resource(type, call),

    async get(ref, { signal } = {}) {
      const path = await discovery.pathOf({ ...ref, name: ref.name }, { signal });
      return path ? requests.json<KubeObject>({ path, ...about('get', ref), signal }).catch(ifAbsent) : undefined;
    },

    async list(query, call = {}) {
      const { apiVersion, kind, namespace } = query;
      const path = await discovery.pathOf({ apiVersion, kind, namespace }, call);
      return path ? (await listAll(requests, path, query, call)).objects : [];
    },

    async watch(query, watcher, signal) {
      const { apiVersion, kind, namespace } = query;
      try {
        const path = await discovery.servedPathOf({ apiVersion, kind, namespace }, { signal });
        await follow(requests, path, query, watcher, signal);
      } catch (error) {
        if (!signal.aborted && !server.closed.aborted) throw error;
      }
    },

    tryApply: (body, call) => dryRun(refOf(body), { body, contentType: APPLY_PATCH, query: { force: true } }, call),

    tryPatch: (ref, body, call) => dryRun(ref, { body, contentType: 'application/json-patch+json' }, call),

    schemas: (apiVersion, call) => discovery.schemas(apiVersion, call),

    denied: (wanted, call = {}) => denied(requests, wanted, call),

    async logs(
      { namespace, name, container, lines, previous, timestamps, sinceTime, sinceSeconds, limitBytes },
      { signal } = {},
    ) {
      return requests.text({
        path: `/api/v1/namespaces/${segment(namespace)}/pods/${segment(name)}/log`,
        query: { container, tailLines: lines, previous, timestamps, sinceTime, sinceSeconds, limitBytes },
        subject: { action: `read the log of Pod/${name}`, object: `Pod/${name}` },
        optional: true,
        signal,
      });
    },

    async proxyGet({ kind, namespace, name, port, path }, call = {}) {
      const signal = requests.signalOf(call);
      const { pathname, search } = urlInPod(path);
      const to = `${kind.toLowerCase()}s/${segment(name)}${port === undefined ? '' : `:${segment(String(port))}`}`;
      const answer = await server.exchange(
        await server.open(signal),
        {
          path: `/api/v1/namespaces/${segment(namespace)}/${to}/proxy${pathname}${search}`,
          mode: 'relayed',
          subject: { action: `call ${kind}/${name}` },
        },
        signal,
      );
      return { status: answer.status, body: String(await collect(`${kind}/${name}`, answer.body, LONGEST_RELAYED)) };
    },

    async forwardedGet({ namespace, name, port, path }, call = {}) {
      const signal = requests.signalOf(call);
      const { forwardPort } = await import('./port-forward.js');
      const socket = await forwardPort(server, { namespace, name, port }, signal);
      const url = urlInPod(path, `localhost:${port}`);
      try {
        const agent = agentFor(url, async () => socket as Socket);
        const answer = await requestOn(agent, url, url.pathname + url.search, { signal });
        return { status: answer.status, body: await answer.text(LONGEST_RELAYED) };
      } finally {
        socket.destroy();
      }
    },
  };
}

/** Resolved on its own, so that `..` cannot leave the proxy for the API. */
const urlInPod = (path: string, host = 'pod') => new URL(`http://${host}/${path.replace(/^\//, '')}`);
