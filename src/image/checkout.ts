import { existsSync, realpathSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { ImageConfig, Project } from '../config/project.js';
import { resolveLinks } from '../git/pathspecs.js';
import type { Missing, SourceRepository } from '../git/repositories.js';
import { ShipError } from '../system/errors.js';
import { holds } from '../system/paths.js';
import { someOf } from '../system/quantities.js';
import { builderOf } from './build/builders.js';
import { inputsOf } from './inputs.js';
import { loginFiles } from './login-files.js';
import { sbomFileOf } from './sbom/formats.js';

/** From the repository's root. `extra` is untracked, or lies behind a link that leads out of the inputs. */
export type Differences = { modified: string[]; extra: string[]; missing: Missing[] };

const CAUSES: Record<Missing['cause'], { what: string; command: string }> = {
  submodule: { what: 'the submodule', command: 'git submodule update --init --recursive' },
  lfs: { what: 'the Git LFS content of', command: 'git lfs pull' },
  sparse: { what: 'the skip-worktree file', command: 'git sparse-checkout disable' },
};

/** How a build of `image` from this checkout would differ from one from the commit. */
export async function differencesOf(project: Project, image: ImageConfig, source: SourceRepository) {
  const { root } = source;
  const inputs = inputsOf(project, image, root);
  const { modified, untracked, missing, links } = await source.uncommitted(inputs);
  const found: Differences = { modified, extra: [], missing: [] };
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
