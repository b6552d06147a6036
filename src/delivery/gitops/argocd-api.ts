import { ApiError, hasStatus } from '../../kubernetes/cluster.js';
import type { KubeObject, ObjectRef } from '../../kubernetes/objects/object.js';
import { isRecord, parseJson, valueAt } from '../../system/data.js';
import { ShipError, UsageError } from '../../system/errors.js';
import { isLoopback } from '../../system/http/proxy.js';
import { request } from '../../system/http/request.js';
import { withRetries } from '../../system/http/retry.js';
import type { Call } from '../../system/logger.js';
import { addSecret } from '../../system/redact.js';
import type { Controller } from './application.js';

const TOKEN = 'ARGOCD_AUTH_TOKEN';
const ROUTES: Record<string, [folder: string, namespace?: string]> = {
  Application: ['applications', 'appNamespace'],
  ApplicationSet: ['applicationsets', 'appsetNamespace'],
  AppProject: ['projects'],
};

/** Argo CD's own API in place of its cluster. Each of ship's three patches to an Application has a call there. */
export function argoApi(address: string): Controller {
  const token = process.env[TOKEN]?.trim();
  const server = new URL(address);
  const refuse = (message: string, remedy: string) => new UsageError({ reason: 'InvalidConfig', message, remedy });
  if (!token)
    throw refuse(
      `ship.yaml names Argo CD's API, and ${TOKEN} is not set`,
      'Set it to the token of an account or a project role.',
    );
  if (server.protocol !== 'https:' && !isLoopback(server))
    throw refuse(`${server.origin} would get the token unencrypted`, 'Use its https:// address.');
  addSecret(token);

  async function call(
    ref: ObjectRef,
    { signal }: Call,
    { method = 'GET', tail = '', query = {}, body = undefined as object | undefined } = {},
  ) {
    const [folder, namespace] = ROUTES[ref.kind] ?? [];
    const url = new URL(`${server.href.replace(/\/+$/, '')}/api/v1/${folder}/${encodeURIComponent(ref.name)}${tail}`);
    url.search = String(new URLSearchParams({ ...(namespace && { [namespace]: ref.namespace ?? '' }), ...query }));
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
    const response = await withRetries(
      () => request(url, { method, headers, body: body && JSON.stringify(body), signal }),
      { signal, attempts: 8 },
    );
    const answer = parseJson(await response.text());
    if (response.status === 200 && isRecord(answer))
      return { ...answer, apiVersion: ref.apiVersion, kind: ref.kind } as KubeObject;
    if (response.status < 400)
      throw new ShipError({
        reason: 'NotArgoCd',
        message: `${server.origin} did not answer as Argo CD does`,
        remedy: 'Check `argocd` in ship.yaml, and whether a login page stands in the way.',
      });
    // Argo CD answers 403 also for an application that does not exist, and 400 where it has moved on since the last look.
    const failure = {
      reason: response.status === 401 ? 'Unauthorized' : response.status === 403 ? 'Forbidden' : 'ArgoCdRefused',
      message: `Argo CD refused ${method} ${url.pathname}: ${valueAt(answer, ['message']) ?? response.status}`,
      remedy: `Check \`application\` in ship.yaml, and that ${TOKEN} is valid and may get and sync it.`,
    };
    throw new ApiError(failure, response.status === 400 && method !== 'GET' ? 409 : response.status);
  }

  return {
    identity: { context: server.host, server: '', namespace: '' },
    resource: async ({ apiVersion, kind }) =>
      ROUTES[kind] && { apiVersion, kind, plural: ROUTES[kind][0], namespaced: true },
    get: (ref, options = {}) =>
      call(ref, options).catch((error: unknown) => (hasStatus(error, 404) ? undefined : Promise.reject(error))),
    // The API has no dry run of a refresh, so a lacking right shows only at the request.
    tryPatch: (ref, _patch, options = {}) => call(ref, options),
    patch(ref, patch, options = {}) {
      const refresh = valueAt(patch, ['metadata', 'annotations', 'argocd.argoproj.io/refresh']);
      if (refresh) return call(ref, options, { query: { refresh } });
      const { sync, retry } = Object(valueAt(patch, ['operation']));
      if (!sync) return call(ref, options, { method: 'DELETE', tail: '/operation' });
      const body = {
        appNamespace: ref.namespace,
        syncOptions: sync.syncOptions && { items: sync.syncOptions },
        retryStrategy: retry,
      };
      return call(ref, options, { method: 'POST', tail: '/sync', body });
    },
  };
}
