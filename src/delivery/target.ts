import type { Cluster, ClusterReader } from '../kubernetes/cluster.js';
import type { KubeObject, ObjectRef } from '../kubernetes/objects/object.js';
import type { ReleaseId } from '../kubernetes/objects/ownership-labels.js';
import type { Past } from '../release/record.js';
import type { RolloutSettings } from '../rollout/follow.js';
import type { Logger } from '../system/logger.js';
import type { LiveObjects } from './live.js';

/** A release in a cluster, and how its rollouts are judged. */
export type Target<Client = ClusterReader> = Logger & RolloutSettings & { cluster: Client; release: ReleaseId };

/** How objects come from other owners, and go to them. */
export type Transfers = {
  /** Whether it may be taken over, where another release or tool owns it. */
  adopts(live: KubeObject): boolean;
  /** They leave this release for another of the same run, and are not pruned. */
  moving: ObjectRef[];
};

/** What comparing takes besides. */
export type DiffTarget = Target & Transfers & { live: LiveObjects; past: Past };

export type UndoTarget = Target<Cluster> & Undid;

/** For the report's list of what was undone. */
export type Undid = { undid(what: string): void };
