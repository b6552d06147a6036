import { LiveObjects } from '../../delivery/live.js';
import type { ManifestBranchReader } from '../../git/repositories.js';
import type { ClusterReader } from '../../kubernetes/cluster.js';
import { keyOf, type ObjectRef } from '../../kubernetes/objects/object.js';
import { ShipError } from '../../system/errors.js';
import type { Call } from '../../system/logger.js';
import { once } from '../../system/once.js';
import type { ReadContext } from '../../tasks/context.js';

/** What a preview can and cannot see. Where a deploy would stop for want of access, it takes note and goes on. */
export class Unchecked {
  readonly notes = new Set<string>();
  /** Why the cluster is left out. */
  noCluster: string | undefined;
  /** The objects that this user may not read, by `keyOf`. */
  readonly hidden = new Map<string, ObjectRef>();

  #probe: Promise<void> | undefined;
  #live: Promise<LiveObjects> | undefined;

  /** Takes note of a failure that ship can explain, and throws any other. */
  note(what: string, error: unknown, { signal }: Pick<ReadContext, 'signal'>): void {
    this.notes.add(`${what}: ${explained(error, signal)}`);
  }

  loseCluster(error: unknown, { signal }: Pick<ReadContext, 'signal'>): void {
    this.noCluster ??= explained(error, signal);
  }

  async hasCluster(context: ReadContext): Promise<boolean> {
    this.#probe ??= this.#reach(context).catch((error: unknown) => this.loseCluster(error, context));
    await this.#probe;
    return this.noCluster === undefined;
  }

  async #reach(context: ReadContext): Promise<void> {
    if (context.project.environment.delivery === 'none') this.noCluster = 'this environment only commits';
    else if (context.project.environment.argocd) await context.application();
    else await (await context.cluster()).version(context);
  }

  /** `context`, with clients that do without what they cannot have. */
  lenient(context: ReadContext): ReadContext {
    return {
      ...context,
      namespace: () => context.namespace().catch(() => context.project.environment.namespace ?? 'default'),
      branch: once(() => context.branch().then((branch) => branch && this.#branch(branch, context))),
      live: () => {
        const { release } = context.project.environment;
        this.#live ??= context.cluster().then((cluster) => new Noting(cluster, release, this.hidden));
        return this.#live;
      },
    };
  }

  #branch(branch: ManifestBranchReader, context: ReadContext): ManifestBranchReader {
    const { dir, environment } = context.project;
    // Another repository's manifests cannot be done without.
    if (environment.git?.repository) return branch;
    const miss = (error: unknown) => {
      this.note('The remote could not be read', error, context);
      return [];
    };
    return {
      ...branch,
      location: (call) =>
        branch
          .location(call)
          .then((found) => found && { ...found, defaultBranch: () => found.defaultBranch().catch(() => undefined) }),
      obstacles: (call) => branch.obstacles(call).catch(miss),
      history: (name, most, call) => branch.history(name, most, call).catch(miss),
      hold: (name, call) => branch.hold(name, call).catch((error: unknown) => void miss(error)),
      // The files under review, even where the branch has moved on.
      checkout: async () => ({ dir, tip: (await (await context.source()).state()).head }),
    };
  }
}

class Noting extends LiveObjects {
  constructor(
    cluster: ClusterReader,
    release: string,
    private readonly hidden: Unchecked['hidden'],
  ) {
    super(cluster, release);
  }

  override async look(refs: readonly ObjectRef[], call: Call) {
    const seen = await super.look(refs, call);
    for (const ref of refs) if (seen.get(keyOf(ref)) === 'unreadable') this.hidden.set(keyOf(ref), ref);
    return seen;
  }
}

function explained(error: unknown, signal: AbortSignal): string {
  if (!(error instanceof ShipError) || signal.aborted) throw error;
  return error.message;
}
