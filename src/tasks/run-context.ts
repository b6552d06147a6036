import type { Project } from '../config/project.js';
import type { LiveObjects } from '../delivery/live.js';
import type { ManifestBranch, ManifestBranchReader, SourceRepository, UndoCause } from '../git/repositories.js';
import type { Registries, RegistryReader } from '../image/registry/registries.js';
import type { Cluster, ClusterReader } from '../kubernetes/cluster.js';
import type { ReleaseId } from '../kubernetes/objects/ownership-labels.js';
import type { ReleaseRecord } from '../release/record.js';
import type { Json } from '../system/json.js';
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

/** What earlier runs left in the cluster. */
export type Past = {
  record: ReleaseRecord;
  /** The newest commit that a run found to be deployed. */
  newestSource?: string;
  /** This run made the namespace, to keep its lock in. */
  madeNamespace?: boolean;
  /** This run has rolled back a release that never went through. */
  rolledBack?: boolean;
  /** Another run, which holds the lock now. */
  heldBy?: string;
};

/** What `plan` gets. Its clients cannot write. */
export interface ReadContext extends Logger {
  /** `project.environment` has the flags `--namespace`, `--context` and `--deadline` worked in. */
  project: Project;
  options: RunOptions;
  /** The names of this run's steps. */
  steps: readonly string[];
  registries: RegistryReader;
  source(): Promise<SourceRepository>;
  /** Undefined where the environment does not commit. */
  branch(): Promise<ManifestBranchReader | undefined>;
  cluster(): Promise<ClusterReader>;
  /** The release's namespace. */
  namespace(): Promise<string>;
  live(): Promise<LiveObjects>;
  past(): Promise<Past>;
}

/** What `run` and `undo` get. */
export interface Context extends ReadContext {
  registries: Registries;
  branch(): Promise<ManifestBranch | undefined>;
  cluster(): Promise<Cluster>;
  /** Records what `undo` will need. Await it before the change, so that a killed run can be undone by the next. */
  save(saved: Json): Promise<void>;
  /** Set during `undo`: why the release is being undone. */
  undoCause?: UndoCause;
  /** For the report's list of what was undone. */
  undid(what: string): void;
}

export async function releaseOf(context: ReadContext): Promise<ReleaseId> {
  return { namespace: await context.namespace(), name: context.project.environment.release };
}
