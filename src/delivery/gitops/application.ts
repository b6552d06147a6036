import type { Cluster, ClusterReader } from '../../kubernetes/cluster.js';
import { nameOf, type ObjectRef } from '../../kubernetes/objects/object.js';
import { type Failure, UsageError } from '../../system/errors.js';
import type { Call } from '../../system/logger.js';
import type { Rendering } from '../rendering.js';

/** The Application, Kustomization or HelmRelease that applies an environment, as its spec has it. */
export interface Application {
  controller: string;
  ref: ObjectRef;
  /** For objects that name none. Where it is `forced`, for all. */
  namespace?: string;
  forced?: boolean;
  rendering: Rendering;
  /** The workloads' cluster, where that is another than its own. */
  elsewhere?: string;
  /** The Git repositories that it reads. Undefined where that cannot be told. */
  sources?: GitSource[];
  /** What demands that commits be signed. */
  verifier?: string;
  /** A CI job makes its source from each commit. */
  needsCi?: boolean;
  /** What the user should know before the push. */
  warnings: string[];
  /** It syncs only when asked. */
  manual?: boolean;
  /** Why no commit would get through it. */
  obstacle?: Failure;
  /** What it last applied: commits, or versions of charts. */
  revisions: string[];
  look(question: Question, controller: ControllerReader, call: Call): Promise<Progress>;
}

/** Paths start at the repository's root. Without `path` and `files`, what it reads cannot be told. */
export type GitSource = {
  url: string;
  revision: string;
  path?: string;
  /** Values files. */
  files?: string[];
  /** Why it leaves out this plain manifest, which is given from `path`. */
  skips?(file: string): string | undefined;
};

/** The cluster that a controller runs in, or Argo CD's own API. */
export type ControllerReader = Pick<ClusterReader, 'identity' | 'resource' | 'get' | 'tryPatch'>;
export type Controller = ControllerReader & Pick<Cluster, 'patch'>;

/** An error that the controller's next try may well not meet. It gives no code for these. */
export const isPassing = (message = '') =>
  /code = (Unavailable|DeadlineExceeded)|connection (refused|reset)|i\/o timeout|deadline exceeded|TLS handshake timeout|unexpected EOF|leader changed/.test(
    message,
  );

export type Question = {
  /** Whether any of the revisions is the awaited commit, or descends from it. */
  reached(...revisions: (string | undefined)[]): Promise<boolean>;
  /** In an undo, the same for the commit that was reverted. */
  reachedReverted?: Question['reached'];
  /** The names of the requests that were made so far, and of those that ship may not make. */
  asked: ReadonlySet<string>;
  denied: ReadonlySet<string>;
  /** Ship cannot see the workloads, so the controller's health is the verdict. */
  unseen: boolean;
  /** The release's own objects, as `Kind/name`. */
  own?: string[];
  /** Nobody will make the requests. */
  passive?: boolean;
  /** The release's own HelmReleases. */
  charts: ObjectRef[];
};

/** A patch that would move the controller on. One that it may miss is `repeated`. */
export type Request = { name: string; ref: ObjectRef; patch: object; repeated?: boolean };

/** How far a controller is with a commit. */
export type Progress = {
  stage: 'behind' | 'applying' | 'done';
  summary: string;
  failure?: Failure;
  /** The failure may be left over from the release before, so it counts only if it lasts. */
  doubtful?: boolean;
  request?: Request;
  /** It is waiting out the health of an earlier revision or another application, which nothing can cut short. */
  queued?: boolean;
  warning?: string;
  /** By its own account: the images of its pods, and its objects as `Kind/name`. */
  images?: string[];
  objects?: string[];
  /** It checks no health. */
  unchecked?: boolean;
};

const NAME = /^(?:([a-z0-9-]{1,63})\/)?([a-z0-9][a-z0-9.-]{0,252})$/;

export function locate(application: string, usualNamespace: string): { namespace: string; name: string } {
  const [, namespace = usualNamespace, name] = NAME.exec(application) ?? [];
  if (name) return { namespace, name };
  throw new UsageError({
    reason: 'InvalidApplication',
    message: `application ${JSON.stringify(application)} is not NAME or NAMESPACE/NAME`,
    remedy: `Write it as in application: ${usualNamespace}/billing.`,
  });
}

export function notFound(what: string, where: { namespace: string; name: string }, cluster: ControllerReader): Failure {
  return {
    reason: 'ApplicationNotFound',
    message: `there is no ${what} ${where.namespace}/${where.name} in the context "${cluster.identity.context}"`,
    remedy: 'Set `application` to its NAMESPACE/NAME, and `context` to the cluster that the controller runs in.',
  };
}

export function deleted(ref: ObjectRef): Progress {
  const message = `${nameOf(ref)} is not in the namespace ${ref.namespace}`;
  const failure = { reason: 'Deleted', message, remedy: 'Find what deleted it, or where its manifest puts it.' };
  return { stage: 'behind', summary: message, failure };
}
