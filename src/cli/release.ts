import { ALL_BUT_BUILD } from '../config/unset.js';
import { deploy } from '../operations/deploy/deploy.js';
import { preview } from '../operations/preview/preview.js';
import { promote } from '../operations/promote/promote.js';
import { rollback } from '../operations/rollback/rollback.js';
import { loadSteps } from '../operations/steps.js';
import { usage } from '../system/errors.js';
import { deploys } from '../tasks/roles.js';
import type { Flags } from './flags.js';
import { publishing, pullRequest } from './publish.js';
import { watchRelease } from './screen.js';
import { loadAll, NO_VARIABLES, type Settings } from './setting.js';

/** Each with its pipeline. */
function withPipelines(settings: Settings, flags: Flags, options?: { importModules: boolean }) {
  const all = settings.map(async (setting) => ({ ...setting, pipeline: await loadSteps(setting.project, options) }));
  return publishing(Promise.all(all), settings[0].project, flags);
}

export async function deployCommand([environment]: string[], flags: Flags): Promise<number> {
  const settings = await loadAll(environment, flags);
  const releases = (await withPipelines(settings, flags)).map((one) => ({ ...one, steps: one.pipeline, values: {} }));
  const asks = releases.some(({ steps }) => steps.some(deploys));
  return watchRelease(settings, asks, flags, (control) => deploy(releases, control));
}

export async function previewCommand([environment]: string[], given: Flags & { base?: string }): Promise<number> {
  const flags = { ...given, dryRun: true, output: given.output ?? (process.stdout.isTTY ? 'text' : 'markdown') };
  const settings = await loadAll(environment, flags);
  const releases = await withPipelines(settings, flags, { importModules: false });
  const base = {
    // Where the Git server cannot be asked, the comment says so.
    ref: flags.base ?? (await pullRequest().catch(() => undefined))?.base,
    overrides: { context: flags.context, namespace: flags.namespace },
  };
  return watchRelease(settings, false, flags, (control) => preview(releases, control, base));
}

export async function promoteCommand([from = '', to = '']: string[], flags: Flags): Promise<number> {
  if (from === to) throw usage(`${from} cannot be promoted to itself`, 'Name two environments.');
  if (flags.image) throw usage(`promote takes its images from ${from}`, `Leave out --image, or run ship deploy ${to}.`);
  // The flags that choose a release, a cluster or a namespace are for the target.
  const whole = { ...flags, only: undefined, cluster: undefined, context: undefined, namespace: undefined };
  const origins = await loadAll(from, whole, NO_VARIABLES);
  const settings = await loadAll(to, flags, ALL_BUT_BUILD);
  const releases = (await withPipelines(settings, flags)).map((release) => {
    const { entry, images } = release.project;
    // What its last wave runs has passed in all.
    const origin = origins.findLast(({ project }) => !entry || !project.entry || project.entry.name === entry.name);
    if (!origin && images.length > 0)
      throw usage(
        `${entry?.name} is not deployed to ${from}, so it has no images to promote`,
        `Leave it out with --only, and run ship deploy ${to} --only ${entry?.name}.`,
      );
    return { ...release, origin };
  });
  if (!releases.some(({ pipeline }) => pipeline.some(deploys)))
    throw usage(`the pipeline of ${to} deploys nothing`, 'Choose one with the steps commit and apply.');
  return watchRelease(settings, true, flags, (control) => promote(releases, control));
}

export async function undoCommand(
  [environment]: string[],
  flags: Flags & { to?: string; allowIrreversible?: boolean },
): Promise<number> {
  if (flags.to !== undefined && !/^[1-9]\d{0,8}$/.test(flags.to)) {
    throw usage(`--to takes a release's number, not "${flags.to}"`, 'See ship history.');
  }
  const settings = await loadAll(environment, flags, NO_VARIABLES);
  const asked = { to: flags.to ? Number(flags.to) : undefined, allowIrreversible: flags.allowIrreversible ?? false };
  return watchRelease(settings, true, flags, (control) => rollback(settings, control, asked));
}
