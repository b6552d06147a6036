import { unlessAborted } from '../../system/abort.js';
import { UsageError } from '../../system/errors.js';
import type { Call } from '../../system/logger.js';
import { memoize } from '../../system/once.js';
import { ApiError, hasStatus } from '../cluster.js';
import { BUILT_IN_KINDS } from '../objects/built-in-kinds.js';
import type { ApiResource } from '../objects/object.js';
import type { Requests } from './requests.js';

type Type = { apiVersion: string; kind: string };
type Place = Type & { namespace?: string; name?: string };

const API_VERSION = /^([a-z0-9][a-z0-9.-]*\/)?[a-z0-9][a-z0-9-]*$/;

/** Where each kind lives. Asks only about the group versions in use, and once. */
export class Discovery {
  private readonly known = new Map<string, ApiResource[]>();
  private readonly asking = new Map<string, Promise<ApiResource[]>>();

  constructor(private readonly requests: Requests) {}

  async resource(type: Type, call: Call = {}): Promise<ApiResource | undefined> {
    const { apiVersion, kind } = type;
    const matches = (resource: ApiResource) => resource.kind === kind && resource.apiVersion === apiVersion;
    const builtIn = BUILT_IN_KINDS.find(matches);
    if (builtIn || !API_VERSION.test(apiVersion)) return builtIn;
    // A remembered "no" is not trusted: a CRD may have come since.
    return (
      this.known.get(apiVersion)?.find(matches) ??
      (await unlessAborted(this.ask(apiVersion), call.signal)).find(matches)
    );
  }

  /** The path of an object, or of all of a kind. */
  async pathOf(place: Place, { signal }: Call): Promise<string | undefined> {
    const resource = await this.resource(place, { signal });
    if (!resource) return undefined;
    const one = 'name' in place;
    const namespace = place.namespace || (one ? this.requests.server.target.identity.namespace : undefined);
    const scope = resource.namespaced && namespace ? `/namespaces/${segment(namespace)}` : '';
    return `${rootOf(place.apiVersion)}${scope}/${resource.plural}${one ? `/${segment(place.name)}` : ''}`;
  }

  async servedPathOf(place: Place, call: Call): Promise<string> {
    const path = await this.pathOf(place, call);
    if (path) return path;
    const failure = {
      reason: 'UnknownKind',
      object: place.name && `${place.kind}/${place.name}`,
      message: `The cluster does not serve ${place.kind} in ${place.apiVersion}`,
      remedy: 'Check the kind and apiVersion, or install the CustomResourceDefinition first.',
    };
    throw new ApiError(failure, 404);
  }

  async schemas(apiVersion: string, { signal }: Call = {}): Promise<Record<string, unknown>> {
    return API_VERSION.test(apiVersion) ? unlessAborted(this.schemasOf(apiVersion), signal) : {};
  }

  private readonly schemasOf = memoize(async (apiVersion: string) => {
    type Document = { components?: { schemas?: Record<string, unknown> } };
    const subject = { action: `read the schemas of ${apiVersion}` };
    const document = await this.requests
      .json<Document>({ path: `/openapi/v3${rootOf(apiVersion)}`, subject, optional: true })
      .catch((error: unknown) => (error instanceof ApiError ? undefined : Promise.reject(error)));
    return document?.components?.schemas ?? {};
  });

  private ask(apiVersion: string): Promise<ApiResource[]> {
    const asking = this.asking.get(apiVersion) ?? this.fetch(apiVersion).finally(() => this.asking.delete(apiVersion));
    this.asking.set(apiVersion, asking);
    return asking;
  }

  private async fetch(apiVersion: string): Promise<ApiResource[]> {
    type Listed = { resources?: { name: string; kind: string; namespaced: boolean }[] };
    const subject = { action: `find the kinds of ${apiVersion}` };
    const listed = await this.requests
      .json<Listed>({ path: rootOf(apiVersion), subject, optional: true })
      .catch(ifAbsent);
    const resources = (listed?.resources ?? [])
      .filter(({ name }) => !name.includes('/'))
      .map(({ name, kind, namespaced }) => ({ apiVersion, kind, plural: name, namespaced }));
    this.known.set(apiVersion, resources);
    return resources;
  }
}

/** For `catch`: a 404 is no object. */
export function ifAbsent(error: unknown): undefined {
  if (hasStatus(error, 404)) return undefined;
  throw error;
}

/** A name as part of a path. An empty one would address the whole collection; dots, its parent. */
export function segment(name: string | undefined): string {
  if (name && !/^\.\.?$/.test(name)) return encodeURIComponent(name);
  throw new UsageError({
    reason: 'InvalidName',
    message: `"${name ?? ''}" cannot be the name of a Kubernetes object`,
    remedy: 'Give the object a name in metadata.name.',
  });
}

function rootOf(apiVersion: string): string {
  return `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}`;
}
