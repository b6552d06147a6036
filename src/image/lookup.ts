import { existsSync, realpathSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { ImageConfig, Project } from '../config/project.js';
import { resolveLinks } from '../git/pathspecs.js';
import type { Missing, SourceRepository } from '../git/repositories.js';
import { hashFiles } from '../git/uncommitted.js';
import { type Failure, ShipError } from '../system/errors.js';
import type { Call } from '../system/logger.js';
import { holds } from '../system/paths.js';
import { short, someOf } from '../system/quantities.js';
import { builderOf } from './build/builders.js';
import { commitsOf, withoutOtherSettings } from './commits.js';
import type { Image } from './image.js';
import { inputsOf, tagOf, versionOf } from './inputs.js';
import { parseReference } from './registry/address.js';
import type { RegistryReader } from './registry/repository.js';
import { sbomFileOf } from './sbom/attached.js';
import { loginFiles } from './secret-source.js';

/**
 * `image.digest` is absent where the tag is not in the registry. An image from `--image` has no `origin`.
 * `missing` is what the tag stands for and the checkout lacks. `origin.tag` is what the image is built under, and
 * `origin.digest` is set where that exists. `refusal` is why it cannot have its version as a tag.
 */
export type Located = {
  config: ImageConfig;
  image: Image;
  origin?: { tag: string; commit: string; uncommitted: boolean; digest?: string };
  missing?: Missing[];
  refusal?: Failure;
};

type Surroundings = Call & {
  project: Project;
  options: { images: Record<string, string>; allowDirty?: boolean };
  registries: RegistryReader;
  source(): Promise<SourceRepository>;
  warn(message: string): void;
};

type Find = (tag: string) => Promise<string | undefined>;

/** Whether an image of the commit may stand in for a checkout that has further files. */
type Fits = (located: Located) => Promise<boolean>;

/** Names each image of the project, and asks the registry for it. */
export function locateImages(context: Surroundings, fits?: Fits): Promise<Located[]> {
  const { project, registries, signal } = context;
  const given = new Map(Object.entries(context.options.images));
  return Promise.all(
    project.images.map(async (config) => {
      const reference = given.get(config.name);
      if (reference === undefined) {
        const repository = registries.repository(config.repository);
        const find = async (tag: string) => (await repository.find(tag, { signal }))?.descriptor.digest;
        return locateOwn(config, context, find, fits);
      }
      const { version, ...named } = parseReference(reference);
      const { descriptor } = await registries.repository(named.repository).manifest(version, { signal });
      return { config, image: { name: config.name, ...named, digest: descriptor.digest } };
    }),
  );
}

/** Chooses the tag of an image that the project builds. `find` gives the digest of a tag that exists. */
export async function locateOwn(
  config: ImageConfig,
  context: Omit<Surroundings, 'registries'>,
  find: Find,
  fits: Fits = async () => true,
): Promise<Located> {
  const located = await locateByCommit(config, context, find, fits);
  const tag = versionOf(config);
  if (!tag || located.origin?.uncommitted) return located;
  const digest = await find(tag);
  if (!digest || digest === located.image.digest) return { ...located, image: { ...located.image, tag, digest } };
  const image = { ...located.image, tag, digest: undefined };
  return { ...located, image, refusal: versionTaken(config.repository, tag) };
}

export const versionTaken = (repository: string, tag: string): Failure => ({
  reason: 'TagHoldsOtherFiles',
  message: `${repository}:${tag} exists, and was not built from what this commit gives the image`,
  remedy:
    'A tag is never overwritten. Give it a new version, add {sha} to its `tag`, or deploy the image that exists with --image.',
});

async function locateByCommit(
  config: ImageConfig,
  context: Omit<Surroundings, 'registries'>,
  find: Find,
  fits: Fits,
): Promise<Located> {
  const { project, options } = context;
  const { name, repository } = config;
  const source = await context.source();
  const [{ sha, later, exact }, { modified, extra, missing }] = await Promise.all([
    commitsOf(project, config, source),
    differencesOf(project, config, source),
  ]);
  if (!exact)
    context.warn(
      `The clone is too shallow to tell which commit last changed ${name}, so it is tagged with ` +
        `${short(sha)} and may be built again. Fetch more history to avoid that.`,
    );
  const locate = async (differing: string[]) => {
    const dirty = await hashFiles(source.root, differing);
    const lookUp = async (commit: string) => {
      const tag = tagOf(config, commit, dirty);
      return { tag, commit, digest: await find(tag) };
    };
    const [own, ...others] = await Promise.all([lookUp(sha), ...(versionOf(config) ? [] : later).map(lookUp)]);
    const { tag, commit, digest } = others.find((one) => one.digest) ?? own;
    return {
      config,
      image: { name, repository, tag, digest },
      origin: { tag, commit, digest, uncommitted: differing.length > 0 },
      missing: options.allowDirty ? [] : missing,
    };
  };
  if (options.allowDirty) return locate([...modified, ...extra, ...missing.map(({ path }) => path)]);
  if (modified.length > 0 || extra.length === 0) return locate([...modified, ...extra]);

  // What a job leaves lying about must not keep it from the image that an earlier job built from the commit.
  const clean = await locate([]);
  if (clean.image.digest && (await fits(clean))) {
    context.warn(
      `The tag ${clean.image.tag} of ${name} exists and is reused, whatever is now in ${someOf(extra)}. ` +
        'Commit that, or pass --allow-dirty, to build again.',
    );
    return clean;
  }
  context.warn(
    `${name} is tagged dirty: its build takes ${someOf(extra)}, which no commit to its inputs holds. ` +
      'Commit that, keep it out of the build, or add it to .gitignore if it is build output.',
  );
  return locate(extra);
}

/** From the repository's root. `extra` is untracked, or lies behind a link that leads out of the inputs. */
type Differences = { modified: string[]; extra: string[]; missing: Missing[] };

const CAUSES: Record<Missing['cause'], { what: string; command: string }> = {
  submodule: { what: 'the submodule', command: 'git submodule update --init --recursive' },
  lfs: { what: 'the Git LFS content of', command: 'git lfs pull' },
  sparse: { what: 'the skip-worktree file', command: 'git sparse-checkout disable' },
};

/** How a build of `image` from this checkout would differ from one from the commit. */
async function differencesOf(project: Project, image: ImageConfig, source: SourceRepository) {
  const { root } = source;
  const inputs = inputsOf(project, image, root);
  const { modified, untracked, missing, links } = await source.uncommitted(inputs);
  const found: Differences = {
    modified: await withoutOtherSettings(modified, project, image, source),
    extra: [],
    missing: [],
  };
  if (untracked.length + missing.length + links.length === 0) return found;

  const { takes, through } = await (await builderOf(image)).reads(project);
  const [always, included] = [inputs.always.map(resolveLinks), inputs.include.map(resolveLinks)];
  const isLogin = loginFiles();
  const sboms = project.images.flatMap(({ name }) => sbomFileOf(project, name) ?? []).map(resolveLinks);
  const reaches = (path: string) => always.includes(join(root, path)) || takes(join(root, path));
  const isStray = (path: string) => isLogin(join(root, path)) || sboms.includes(join(root, path));
  const outside = links
    .filter((link) => existsSync(join(root, link)))
    .flatMap((link) => through(join(root, link)))
    .flatMap((path) => (existsSync(path) ? realpathSync.native(path) : []))
    .filter((target) => !included.some((input) => holds(input, target)) && !holds(target, root))
    .filter((target) => !(always.includes(target) && holds(root, target)))
    .map((target) => relative(root, target));
  return {
    ...found,
    extra: [...new Set([...untracked.filter((path) => !isStray(path) && reaches(path)), ...outside])],
    missing: missing.filter(({ path }) => reaches(path)),
  };
}

export function checkComplete(name: string, missing: Missing[]): void {
  const cause = missing[0]?.cause;
  if (!cause) return;
  const paths = missing.filter((one) => one.cause === cause).map(({ path }) => path);
  throw new ShipError({
    reason: 'IncompleteCheckout',
    message: `Image ${name} cannot be built: this checkout lacks ${CAUSES[cause].what} ${someOf(paths)}`,
    remedy:
      `Run \`${CAUSES[cause].command}\`. If the image does not need it, leave it out of the image's \`inputs\`, ` +
      'or build under a tag of its own with --allow-dirty.',
  });
}
