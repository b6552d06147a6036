import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { loadProject, type Selection } from '../../config/load.js';
import type { Project } from '../../config/project.js';
import type { Checkout } from '../../git/repositories.js';
import { ShipError } from '../../system/errors.js';
import type { ReadContext } from '../../tasks/context.js';
import type { Named } from './name-images.js';

/** The base branch where this one left it. It has no `project` where it does not deploy this environment yet. */
export type Base = { ref: string; commit: string; project?: Project };

/** The first of `refs` that there is. */
export async function openBase(refs: string[], overrides: Selection['overrides'], context: ReadContext): Promise<Base> {
  const { file, environment } = context.project;
  const source = await context.source();
  const { ref, dir, tip: commit } = await firstOf(refs, (name) => source.checkoutOf(name, context));
  const config = join(dir, relative(source.root, file));
  if (!existsSync(config)) return { ref, commit };
  const project = await loadProject({ config, environment: environment.name, overrides }).catch((error: unknown) => {
    if (error instanceof ShipError && error.failure.reason === 'UnknownEnvironment') return undefined;
    throw error;
  });
  return { ref, commit, project };
}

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
export async function sharedImages(named: readonly Named[], { commit }: Base, context: ReadContext) {
  const source = await context.source();
  const shared = await Promise.all(
    named.map(async ({ origin }) => {
      if (!origin || origin.tag.includes('-dirty-')) return false;
      return origin.commit === commit || (await source.descends(commit, origin.commit));
    }),
  );
  return named.filter((_one, index) => shared[index]).map(({ image }) => image);
}
