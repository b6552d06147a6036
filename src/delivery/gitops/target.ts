import type { Project } from '../../config/project.js';
import type { ManifestBranchReader } from '../../git/repositories.js';
import type { ClusterReader } from '../../kubernetes/cluster.js';
import type { RolloutSettings } from '../../rollout/follow.js';
import type { Call, Logger } from '../../system/logger.js';
import type { Application } from './application.js';

/** Where an environment's manifests are in Git, and how they are rendered. `helmRelease` is a controller's own name for it. */
export type InGit = Call & { project: Project; branch: ManifestBranchReader; namespace: string; helmRelease?: string };

/** The same with the application that applies them, and the cluster that it is in. */
export type GitOpsTarget<Client = ClusterReader> = InGit &
  Logger &
  RolloutSettings & { app: Application; cluster: Client };
