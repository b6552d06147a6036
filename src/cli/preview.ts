import { preview } from '../operations/preview/preview.js';
import { loadSteps } from '../operations/steps.js';
import type { Flags } from './flags.js';
import { publishing, pullRequest } from './publish.js';
import { watchRelease } from './screen.js';
import { loadSetting } from './setting.js';

export async function previewCommand(
  environment: string | undefined,
  given: Flags & { base?: string },
): Promise<number> {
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
