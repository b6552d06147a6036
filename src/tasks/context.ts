import type { Project } from '../config/project.js';
import type { Application, Controller, ControllerReader } from '../delivery/gitops/application.js';
import type { LiveObjects } from '../delivery/live.js';
import type {
  ManifestBranch,
  ManifestBranchReader,
  ReleaseName,
  SourceRepository,
  UndoCause,
} from '../git/repositories.js';
import type { Registries, RegistryReader } from '../image/registry/repository.js';
import type { Cluster, ClusterReader } from '../kubernetes/cluster.js';
import type { KubeObject, ObjectRef } from '../kubernetes/objects/object.js';
import type { TaskOf } from '../pipeline/task.js';
import type { Rollback } from '../release/history.js';
import type { Past } from '../release/record.js';
import type { Json } from '../system/data.js';
import type { Logger } from '../system/logger.js';

export type RunOptions = {
  retry: boolean;
  allowDirty: boolean;
  /** Takes over objects that another release or tool owns. */
  adopt: boolean;
  /** From `--image`: references by image name. */
  images: Record<string, string>;
  /** From `--namespace`. */
  namespace?: string;
};

/** What a run is for. */
export type Intent =
  | { action: 'deploy' | 'preview' | 'destroy' | 'inspect' }
  | ({ action: 'rollback' } & Rollback)
  /** `from` gives the context of the environment to promote from. */
  | { action: 'promote'; from(logger: Logger): ReadContext }
  /** With no targets, all of the release's workloads. */
  | { action: 'restart'; targets: Omit<ObjectRef, 'namespace'>[] };

/** What a step reaches for. Preflight checks it for the whole run, before any change. */
export type RunAccess =
  | 'registry-read'
  | 'registry-push'
  | 'signing-key'
  | 'public-key'
  | 'manifests'
  | 'git-push'
  | 'cluster-read'
  | 'cluster-write'
  | 'pods'
  | 'checks';

/** What `plan` gets. Its clients cannot write. */
export interface ReadContext extends Logger {
  /** `project.environment` has the flags `--namespace`, `--context` and `--deadline` worked in. */
  project: Project;
  options: RunOptions;
  intent: Intent;
  /** The names of this run's steps. */
  steps: readonly string[];
  /** What those steps reach for, all together. */
  access: ReadonlySet<RunAccess>;
  /** The names of those that cannot be undone, and have run or are still to run. */
  irreversible(): string[];
  registries: RegistryReader;
  source(): Promise<SourceRepository>;
  /** Undefined where the environment does not commit. */
  branch(): Promise<ManifestBranchReader | undefined>;
  cluster(): Promise<ClusterReader>;
  /** The release's namespace. */
  namespace(): Promise<string>;
  /** What applies the environment from Git, where that is Argo CD or Flux. */
  application(): Promise<Application>;
  controller(): Promise<ControllerReader>;
  live(): Promise<LiveObjects>;
  past(): Promise<Past>;
  /** Set where objects may pass between the releases of one run. `away` go from this one to another. */
  moves?: { away: ObjectRef[]; mayTake(live: KubeObject): boolean };
  /** Set where one commit holds several releases. `sha` is that commit, once it is made. */
  jointCommit?: { sha(): string | undefined; make(context: Context): Promise<string | null> };
}

/** What `run` and `undo` get. */
export interface Context extends ReadContext {
  registries: Registries;
  branch(): Promise<ManifestBranch | undefined>;
  cluster(): Promise<Cluster>;
  controller(): Promise<Controller>;
  /** Records what `undo` will need. Await it before the change, so that a killed run can be undone by the next. */
  save(saved: Json): Promise<void>;
  /** Set during `undo`: why the release is being undone. */
  undoCause?: UndoCause;
  /** Set during `undo`: the releases that are undone along with this one. */
  undoneWith?: ReleaseName[];
  /** For the report's list of what was undone. */
  undid(what: string): void;
}

export type Task<Inputs, Plan extends Json, Outputs> = TaskOf<ReadContext, Context, Inputs, Plan, Outputs>;
