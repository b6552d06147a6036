import type { Duplex, Readable, Writable } from 'node:stream';
import type { WriteStream } from 'node:tty';
import { type Failure, ShipError } from '../system/errors.js';
import type { Call } from '../system/logger.js';
import { retry } from '../system/retry.js';
import type { ApiResource, KubeObject, ObjectRef } from './objects/object.js';

export const FIELD_MANAGER = 'ship';

/** Objects of one kind. Without `namespace`, of the whole cluster. */
export type Query = {
  apiVersion: string;
  kind: string;
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
};

export type Access = { verb: string; group: string; resource: string; subresource?: string; namespace?: string };

/** `keep` sees each object as its page comes in, so that what it drops or trims is never all held at once. */
export type Listing = Call & { keep?(object: KubeObject): KubeObject | undefined };

export type Watcher = {
  /** The whole set: first, and again whenever the watch had to start over. The watch opens once its result is there. */
  reset(objects: KubeObject[]): unknown;
  change(type: 'ADDED' | 'MODIFIED' | 'DELETED', object: KubeObject): void;
};

/** A command in a container. With `terminal` it gets one of that size, which also takes its errors. */
export type Execution = {
  namespace: string;
  name: string;
  container: string;
  command: string[];
  stdin?: Readable;
  stdout: Writable;
  stderr: Writable;
  terminal?: WriteStream;
  warn(message: string): void;
};

/** `since` is in RFC 3339, and counts to the second. */
export type LogQuery = { previous?: boolean; follow?: boolean; lines?: number; since?: string };

/** As the API server names them. */
type LogOptions = {
  previous?: boolean;
  timestamps?: boolean;
  sinceTime?: string;
  sinceSeconds?: number;
  limitBytes?: number;
};

/** A time in which a read failed and was tried again, on the cluster's clock. */
export type Outage = { from: number; to: number };

/** An answer of 400 or more from the API server. */
export class ApiError extends ShipError {
  constructor(
    failure: Failure,
    readonly status: number,
    readonly causes: { reason?: string; message?: string; field?: string }[] = [],
  ) {
    super(failure);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** For `catch`: what this user may not read is undefined. */
export function ignoreForbidden(error: unknown): undefined {
  if (!hasStatus(error, 403)) throw error;
}

/** Everything that leaves the cluster as it is. Objects always come with `apiVersion` and `kind`. */
export interface ClusterReader {
  /** `namespace` is the context's own, or `default`. `kubeconfig` is the file that was asked for by name. */
  readonly identity: { context: string; server: string; namespace: string; kubeconfig?: string; inCluster?: true };
  /** The server's clock in milliseconds, to about a second, as of its last answer. */
  now(): number;
  /** Oldest first. One that goes on ends now. */
  outages(): Outage[];
  /** As `v1.34.3`. */
  version(call?: Call): Promise<string>;
  /** Undefined where the cluster does not serve the kind. */
  resource(type: { apiVersion: string; kind: string }, call?: Call): Promise<ApiResource | undefined>;
  get(ref: ObjectRef, call?: Call): Promise<KubeObject | undefined>;
  /** All pages. */
  list(query: Query, call?: Listing): Promise<KubeObject[]>;
  /** Lists, then follows, reconnecting as needed. Resolves when `signal` fires; rejects on what cannot heal. */
  watch(query: Query, watcher: Watcher, signal: AbortSignal): Promise<void>;
  /** What a forced apply would store: the server's own dry run, with strict field validation. */
  tryApply(object: KubeObject, call?: Call): Promise<KubeObject>;
  /** The same for a JSON patch. */
  tryPatch(ref: ObjectRef, patch: object[], call?: Call): Promise<KubeObject>;
  /** The OpenAPI schemas of a group version, by name. Every account may read them. */
  schemas(apiVersion: string, call?: Call): Promise<Record<string, unknown>>;
  /** Those of `wanted` that this user lacks. */
  denied(wanted: Access[], call?: Call): Promise<Access[]>;
  logs(
    pod: { namespace: string; name: string; container: string; lines: number } & LogOptions,
    call?: Call,
  ): Promise<string>;
  /** A GET through the API server's proxy. Any status is an answer, not an error, and nothing is retried. */
  proxyGet(
    to: { kind: 'Service' | 'Pod'; namespace: string; name: string; port?: number | string; path: string },
    call?: Call,
  ): Promise<{ status: number; body: string }>;
  /** The same by port forwarding, which goes through the node. Rejects where the port cannot be forwarded. */
  forwardedGet(
    to: { namespace: string; name: string; port: number; path: string },
    call?: Call,
  ): Promise<{ status: number; body: string }>;
}

export interface Cluster extends ClusterReader {
  /** Server-side apply. Default: forced, as `FIELD_MANAGER`. */
  apply(object: KubeObject, call?: Call & { force?: boolean; manager?: string }): Promise<KubeObject>;
  create(object: KubeObject, call?: Call): Promise<KubeObject>;
  /** Answers 409 unless `metadata.resourceVersion` is current. */
  replace(object: KubeObject, call?: Call): Promise<KubeObject>;
  /** An array is a JSON patch; an object, a merge patch. */
  patch(ref: ObjectRef, patch: object, call?: Call & { manager?: string }): Promise<KubeObject>;
  /** False where it was already gone. Dependents go too; by default, in the background. `sole`: nobody else makes one of that name. */
  delete(
    ref: ObjectRef,
    call?: Call & { uid?: string; resourceVersion?: string; sole?: boolean; propagation?: 'Foreground' | 'Orphan' },
  ): Promise<boolean>;
  /** A container's log as it comes, each line after its time and a space. A cut connection ends it like any other end. */
  logLines(pod: { namespace: string; name: string; container: string } & LogQuery, call?: Call): AsyncIterable<string>;
  /** Resolves to the command's exit code. */
  exec(execution: Execution, call?: Call): Promise<number>;
  /** One connection to a pod's port. */
  forward(to: { namespace: string; name: string; port: number }, call?: Call): Promise<Duplex>;
  /** The same connection, awaiting `guard` before every attempt at a write. A guard that throws stops the write. */
  guarded(guard: () => Promise<void>): Cluster;
  close(): void;
}

/** For a read followed by a write, which fails where someone else wrote in between. */
export function retryOnConflict<Value>(work: (attempt: number) => Promise<Value>): Promise<Value> {
  return retry(work, { attempts: 10, when: (error) => hasStatus(error, 409), waitMs: () => 0 });
}
