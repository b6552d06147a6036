import { loadSteps, withSignatureCheck } from '../operations/deploy/steps.js';
import { Reviewer } from '../operations/preview/reviewer.js';
import { describeUserStep, previewSteps } from '../operations/preview/steps.js';
import type { Result } from '../operations/result.js';
import type { Flags } from './flags.js';
import { reportResult } from './output.js';
import { perform } from './perform.js';
import { publishing, pullRequest } from './publish.js';
import { loadSetting } from './setting.js';

export async function previewCommand(
  environment: string | undefined,
  given: Flags & { base?: string },
): Promise<number> {
  const flags = { ...given, dryRun: true, output: given.output ?? 'markdown' };
  const setting = await loadSetting(environment, flags);
  const { project } = setting;
  const { release, requireSignature } = project.environment;
  const loaded = await publishing(loadSteps(project, { importModules: false }), project, flags);
  const pipeline = requireSignature ? await withSignatureCheck(loaded) : loaded;
  const reviewer = new Reviewer({
    // Where the forge cannot be asked, the comment says so.
    ref: flags.base ?? (await pullRequest().catch(() => undefined))?.base,
    overrides: { context: flags.context, namespace: flags.namespace },
  });

  function withPreview(result: Result): Result {
    const report = reviewer.report();
    if (!report) return result;
    const { changes, ...facts } = report;
    const userSteps = pipeline.flatMap(({ user }) => (user ? [describeUserStep(user)] : []));
    return {
      ...result,
      changes: changes.map(({ action, kind, namespace, name }) => ({ action, kind, namespace, name })),
      preview: { release, ...facts, userSteps },
    };
  }

  const steps = await previewSteps(pipeline, reviewer);
  const { result, error } = await perform({ ...setting, pipeline, steps, values: {} }, flags, withPreview);
  return reportResult(result, error, flags);
}
