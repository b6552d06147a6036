import type { Failure } from '../src/system/errors.js';
import type { ExistingCluster } from './existing.js';

/** What the host process is started with. The one message that it takes afterwards restarts the API server. */
export type Order = {
  id: string;
  dir: string;
  kubeconfig: string;
  /** The user's real home. */
  home: string;
  cluster: 'own' | 'none' | ExistingCluster;
};

export type Started = {
  /** The kind of its node; `none` where there is only a registry. */
  cluster: 'simulated' | 'real' | 'none';
  /** As `localhost:PORT`. */
  registry: string;
  /** A busybox image to build on. */
  base: string;
};

export type Reply<Value> = { value: Value } | { failure: Failure };
