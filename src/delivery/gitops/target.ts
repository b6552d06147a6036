import type { Project } from '../../config/project.js';
import type { ManifestBranchReader } from '../../git/repositories.js';
import type { Cluster, ClusterReader } from '../../kubernetes/cluster.js';
import type { RolloutSettings } from '../../rollout/follow.js';
import type { Call, Logger } from '../../system/logger.js';
import type { Rendering } from '../rendering.js';
import type { Application, Controller, ControllerReader } from './application.js';

/** Where an environment's manifests are in Git, and how they are rendered. */
export type InGit = Call & { project: Project; branch: ManifestBranchReader; namespace: string; rendering?: Rendering };

/** The same with the application that applies them. `cluster` has its workloads, and `controller` the application. */
export type GitOpsTarget<Client = ClusterReader> = InGit &
  Logger &
  RolloutSettings & {
    app: Application;
    cluster: Client;
    controller: Client extends Cluster ? Controller : ControllerReader;
  };
