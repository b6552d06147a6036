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
import { loadSetting } from './setting.js';

export async function deployCommand([environment]: string[], flags: Flags): Promise<number> {
  const setting = await loadSetting(environment, flags);
  const steps = await publishing(loadSteps(setting.project), setting.project, flags);
  return watchRelease(setting.project, steps.some(deploys), flags, (control) =>
    deploy({ ...setting, ...control, steps, values: {} }),
  );
}

export async function previewCommand([environment]: string[], given: Flags & { base?: string }): Promise<number> {
  const flags = { ...given, dryRun: true, output: given.output ?? 'markdown' };
  const setting = await loadSetting(environment, flags);
  const { project } = setting;
  const pipeline = await publishing(loadSteps(project, { importModules: false }), project, flags);
  const base = {
    // Where the Git server cannot be asked, the comment says so.
    ref: flags.base ?? (await pullRequest().catch(() => undefined))?.base,
    overrides: { context: flags.context, namespace: flags.namespace },
  };
  return watchRelease(project, false, flags, (control) => preview({ ...setting, ...control }, pipeline, base));
}

export async function promoteCommand([from = '', to = '']: string[], flags: Flags): Promise<number> {
  if (from === to) throw usage(`${from} cannot be promoted to itself`, 'Name two environments.');
  if (flags.image) throw usage(`promote takes its images from ${from}`, `Leave out --image, or run ship deploy ${to}.`);
  // The flags that choose a cluster or a namespace are for the target.
  const origin = await loadSetting(from, { ...flags, context: undefined, namespace: undefined });
  const setting = await loadSetting(to, flags);
  const pipeline = await loadSteps(setting.project);
  if (!pipeline.some(deploys))
    throw usage(`the pipeline of ${to} deploys nothing`, 'Choose one with the steps commit and apply.');
  return watchRelease(setting.project, true, flags, (control) => promote(origin, { ...setting, ...control }, pipeline));
}

export async function undoCommand(
  [environment]: string[],
  flags: Flags & { to?: string; allowIrreversible?: boolean },
): Promise<number> {
  if (flags.to !== undefined && !/^[1-9]\d{0,8}$/.test(flags.to)) {
    throw usage(`--to takes a release's number, not "${flags.to}"`, 'See ship history.');
  }
  const setting = await loadSetting(environment, flags);
  const asked = { to: flags.to ? Number(flags.to) : undefined, allowIrreversible: flags.allowIrreversible ?? false };
  return watchRelease(setting.project, true, flags, (control) => rollback({ ...setting, ...control }, asked));
}
