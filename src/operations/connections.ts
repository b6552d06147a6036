import pLimit from 'p-limit';
import type { GitConfig } from '../config/project.js';
import { openBranch, readOnlyBranch } from '../git/branch.js';
import type { ManifestBranch, ManifestBranchReader } from '../git/repositories.js';
import { openSource } from '../git/source.js';
import { openRegistries } from '../image/registry/repository.js';
import { connect } from '../kubernetes/client/connect.js';
import type { Cluster } from '../kubernetes/cluster.js';
import { methodsOf } from '../system/data.js';
import type { Call } from '../system/logger.js';
import { memoize, SharedWork } from '../system/once.js';
import { folderWith } from '../system/paths.js';
import { keepVisible } from '../system/redact.js';

type Warn = { warn(message: string): void };
type ClusterOptions = Parameters<typeof connect>[0];

/** What the releases of one command share: a connection to each cluster, repository and registry. */
export class Connections {
  /** While set, all releases read a branch as the first of them found it. */
  sharesTips = false;
  readonly #connected: Cluster[] = [];
  /** A clone takes one commit at a time. */
  readonly #reverting = pLimit(1);

  readonly registries = memoize((insecure: string[]) => openRegistries({ insecure }), String);

  readonly source = memoize(openSource, (dir) => folderWith(dir, '.git') ?? dir);

  readonly cluster = memoize(async (options: ClusterOptions) => {
    const cluster = await connect(options);
    keepVisible(cluster.identity.context, cluster.identity.namespace);
    this.#connected.push(cluster);
    return cluster;
  }, JSON.stringify);

  readonly branch = memoize(async (options: Warn & { dir: string; config: GitConfig }) => {
    const branch = await openBranch({ ...options, source: await this.source(options.dir) });
    return { writer: this.#writerOf(branch), reader: this.#readerOf(branch) };
  }, JSON.stringify);

  #readerOf(branch: ManifestBranchReader): ManifestBranchReader {
    const shared = <Value>(read: (call?: Call) => Promise<Value>) => {
      const work = new SharedWork<Value>();
      return (call: Call = {}) => (this.sharesTips ? work.get('', call, () => read(call)) : read(call));
    };
    const reader = readOnlyBranch(branch);
    return { ...reader, obstacles: shared(reader.obstacles), checkout: shared(reader.checkout) };
  }

  /** Releases that are undone together ask for the same revert. */
  #writerOf(branch: ManifestBranch): ManifestBranch {
    const reverts = new SharedWork<string | undefined>();
    const revert: ManifestBranch['revert'] = (sha, cause, call = {}) => {
      const names = new Set(call.only?.map(({ release, environment }) => `${release} ${environment}`));
      return reverts.get([sha, ...[...names].sort()].join(), call, () =>
        this.#reverting(() => branch.revert(sha, cause, call)),
      );
    };
    return {
      ...readOnlyBranch(branch),
      ...methodsOf(branch, ['prepare', 'publish', 'propose', 'withdraw', 'setHold']),
      revert,
    };
  }

  close(): void {
    for (const cluster of this.#connected) cluster.close();
  }
}
