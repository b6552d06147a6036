import type { Selection } from '../../config/load.js';
import { isDirect } from '../../config/project.js';
import type { KubeObject } from '../../kubernetes/objects/object.js';
import { capacityOf } from '../../lint/capacity/capacity.js';
import { redactCredentials } from '../../lint/rules/credentials.js';
import type { Manifest } from '../../manifests/manifest.js';
import { once } from '../../system/once.js';
import { bump } from '../../tasks/bump.js';
import type { ReadContext, RunAccess } from '../../tasks/context.js';
import type { Values } from '../../tasks/values.js';
import { type Base, openBase, sharedImages } from './base.js';
import { type Named, nameImages } from './name-images.js';
import { type Evidence, review } from './review.js';
import { Unchecked } from './unchecked.js';

export type BaseChoice = { ref?: string; overrides: Selection['overrides'] };

/** Gathers what a reviewer needs while the dry run goes on. */
export class Reviewer {
  readonly unchecked = new Unchecked();
  /** Absent until `validate` has been planned. */
  evidence: Omit<Evidence, 'unchecked'> | undefined;
  #named: Named[] = [];

  constructor(private readonly choice: BaseChoice) {}

  async nameImages(context: ReadContext): Promise<Named[]> {
    this.#named = await nameImages(context, this.unchecked);
    return this.#named;
  }

  /** Renders the base branch and works out the capacity while `validate` asks the cluster. */
  async review(manifests: Manifest[], validating: Promise<Partial<Values>>, context: ReadContext): Promise<void> {
    const { ref } = this.choice;
    const objects = manifests.map(({ object }) => object);
    const inCluster = once(async () => {
      const [cluster, namespace] = await Promise.all([context.cluster(), context.namespace()]);
      return capacityOf(objects, { cluster, namespace, signal: context.signal });
    });
    // A failure is taken note of below, unless the cluster has been given up by then.
    this.unchecked
      .hasCluster(context)
      .then((has) => (has ? inCluster() : undefined))
      .catch(() => {});
    const [values, given] = await Promise.all([validating, ref ? this.#base([ref], context) : undefined]);
    const { changes = [], standing = [] } = values;
    const guesses = [context.project.environment.git?.branch ?? [], 'main', 'master'].flat();
    const isUnread = this.unchecked.noCluster !== undefined || this.unchecked.hidden.size > 0;
    const base = !ref && isUnread ? await this.#base(guesses, context) : given;
    const namespace = await context.namespace();
    const capacity =
      this.unchecked.noCluster === undefined
        ? inCluster()
        : capacityOf(objects, { before: base?.objects, namespace, signal: context.signal });
    this.evidence = {
      manifests,
      namespace,
      named: this.#named,
      validated: { changes, isNew: standing.length === 0 && changes.every(({ action }) => action === 'create') },
      base,
      capacity: await capacity.catch((error: unknown) => {
        this.unchecked.note('Capacity', error, context);
        return { workloads: [] };
      }),
    };
  }

  /** Undefined where the run stopped before `validate`. */
  report() {
    return this.evidence && review({ ...this.evidence, unchecked: this.unchecked });
  }

  async #base(refs: string[], context: ReadContext): Promise<Evidence['base']> {
    try {
      const base = await openBase(refs, this.choice.overrides, context);
      return { ref: base.ref, commit: base.commit, objects: await this.#objectsOf(base, context) };
    } catch (error) {
      this.unchecked.note('The base branch could not be read', error, context);
      return undefined;
    }
  }

  /** Bumped as a deploy of it would be, but for the images that the branch changes, which stay as written. */
  async #objectsOf(base: Base, context: ReadContext): Promise<KubeObject[]> {
    const { project } = base;
    if (!project) return [];
    const [images, state] = await Promise.all([
      sharedImages(this.#named, base, context),
      context.source().then((source) => source.state()),
    ]);
    const own = await context.branch();
    const checkout = async () => ({ dir: project.dir, tip: base.commit });
    const branch = async () =>
      project.environment.git?.repository
        ? own
        : own && !isDirect(project.environment)
          ? { ...own, checkout }
          : undefined;
    // As for the branch itself, a chart may ask the cluster where there is one.
    const access = new Set<RunAccess>((await this.unchecked.hasCluster(context)) ? ['cluster-read'] : []);
    const { predicted } = await bump.plan(
      { source: { ...state, dirty: false }, images },
      { ...context, project, branch, access, warn: () => {} },
    );
    const objects = predicted.manifests.map(({ object }) => object);
    redactCredentials(objects);
    return objects;
  }
}
