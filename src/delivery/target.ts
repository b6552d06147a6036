import type { Cluster, ClusterReader } from '../kubernetes/cluster.js';
import type { ReleaseId } from '../kubernetes/objects/ownership-labels.js';
import type { Past } from '../release/record.js';
import type { RolloutSettings } from '../rollout/follow.js';
import type { Logger } from '../system/logger.js';
import type { LiveObjects } from './live.js';

/** A release in a cluster, and how its rollouts are judged. */
export type Target<Client = ClusterReader> = Logger & RolloutSettings & { cluster: Client; release: ReleaseId };

/** What comparing takes besides. `adopt`: objects that another release or tool owns may be taken over. */
export type DiffTarget = Target & { live: LiveObjects; past: Past; adopt: boolean };

export type UndoTarget = Target<Cluster> & Undid;

/** For the report's list of what was undone. */
export type Undid = { undid(what: string): void };
