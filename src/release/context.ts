import type { Cluster, ClusterReader } from '../cluster/cluster.js';
import type { Project } from '../config/project.js';
import type { ManifestBranch, ManifestBranchReader, SourceRepository, UndoCause } from '../git/repositories.js';
import type { Registries, RegistryReader } from '../image/registry/registries.js';
import type { Json, Voice } from '../pipeline/task.js';
import type { LiveObjects } from './live.js';
import type { ReleaseRecord } from './record.js';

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
export interface ReadContext extends Voice {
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
