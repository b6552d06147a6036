import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { loadProjects, type Selection } from '../../config/load.js';
import { isDirect, type Project } from '../../config/project.js';
import type { Checkout } from '../../git/repositories.js';
import type { KubeObject } from '../../kubernetes/objects/object.js';
import { capacityOf } from '../../lint/capacity/capacity.js';
import { redactCredentials } from '../../lint/rules/credentials.js';
import type { Manifest } from '../../manifests/manifest.js';
import { ShipError } from '../../system/errors.js';
import { memoize, once } from '../../system/once.js';
import { bump } from '../../tasks/bump.js';
import type { ReadContext, RunAccess } from '../../tasks/context.js';
import type { Values } from '../../tasks/values.js';
import type { Comparison } from '../compare.js';
import { compare, runningRelease } from '../compare.js';
import { type Named, nameImages } from './images.js';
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
    const [values, given, since] = await Promise.all([
      validating,
      ref ? this.#base([ref], context) : undefined,
      this.#since(context),
    ]);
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
      since,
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

  /** Undefined where nothing runs, or that cannot be read. The steps that need the same access say so. */
  async #since(context: ReadContext): Promise<Comparison | undefined> {
    if (isDirect(context.project.environment) && !(await this.unchecked.hasCluster(context))) return undefined;
    const running = await runningRelease(context).catch(() => undefined);
    if (!running) return undefined;
    const { commit: source } = await (await context.source()).state();
    return compare(running, { source, images: this.#named.map(({ image }) => image) }, context);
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

/** The base branch where this one left it. It has no `project` where it does not deploy this environment yet. */
type Base = { ref: string; commit: string; project?: Project };

/** The first of `refs` that there is. */
async function openBase(refs: string[], overrides: Selection['overrides'], context: ReadContext): Promise<Base> {
  const { file, environment, entry } = context.project;
  const source = await context.source();
  const { ref, dir, tip: commit } = await firstOf(refs, (name) => source.checkoutOf(name, context));
  const config = join(dir, relative(source.root, entry?.project.file ?? file));
  const all = existsSync(config) ? await projectsAt({ config, environment: environment.name, overrides }) : [];
  const same = all.filter((one) => !entry || one.environment.release === environment.release);
  return { ref, commit, project: same.find((one) => one.environment.cluster === environment.cluster) ?? same[0] };
}

/** Read once for all releases. */
const projectsAt = memoize(
  (selection: Selection): Promise<Project[]> =>
    loadProjects(selection).catch((error: unknown) => {
      if (error instanceof ShipError && error.failure.reason === 'UnknownEnvironment') return [];
      throw error;
    }),
  JSON.stringify,
);

async function firstOf(
  [ref = '', ...others]: string[],
  open: (ref: string) => Promise<Checkout>,
): Promise<Checkout & { ref: string }> {
  try {
    return { ...(await open(ref)), ref };
  } catch (error) {
    if (others.length === 0) throw error;
    return firstOf(others, open).catch(() => Promise.reject(error));
  }
}

/** The images whose inputs the branch left alone, and which the base branch therefore deploys too. */
async function sharedImages(named: readonly Named[], { commit }: Base, context: ReadContext) {
  const source = await context.source();
  const shared = await Promise.all(
    named.map(async ({ origin }) => {
      if (!origin || origin.tag.includes('-dirty-')) return false;
      return origin.commit === commit || (await source.descends(commit, origin.commit));
    }),
  );
  return named.filter((_one, index) => shared[index]).map(({ image }) => image);
}
