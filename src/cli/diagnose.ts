import { connect } from '../kubernetes/client/connect.js';
import { type Diagnosis, diagnoseLive, diagnoseRelease } from '../operations/inspect/diagnose.js';
import { inspecting, quietLogger } from '../operations/inspect/inspection.js';
import { parseTargets, type Target } from '../operations/inspect/targets.js';
import { diagnosisText } from '../report/health.js';
import { UsageError } from '../system/errors.js';
import { printDocument, printWarnings } from './document.js';
import type { Flags } from './flags.js';
import { loadSetting } from './setting.js';

export async function diagnoseCommand(words: string[], flags: Flags & { all?: boolean }): Promise<number> {
  const { environment, targets } = parseTargets(words);
  const { all = false } = flags;
  const setting = await loadSetting(environment, flags).catch((error: unknown) => {
    const reason = error instanceof UsageError && environment === undefined && !flags.config && error.failure.reason;
    if (reason === 'NoConfig' || (reason === 'UnknownEnvironment' && (all || targets.length > 0))) return undefined;
    throw error;
  });
  const diagnosis = await (setting
    ? inspecting(setting, (inspection) => diagnoseRelease(inspection, targets, all))
    : byKubeconfig(targets, flags));
  printWarnings(diagnosis.warnings);
  printDocument(diagnosis, (colors) => diagnosisText(diagnosis, colors, process.stdout.columns), flags);
  return diagnosis.health === 'failing' ? 1 : 0;
}

async function byKubeconfig(targets: Target[], { kubeconfig, context, namespace }: Flags): Promise<Diagnosis> {
  const warnings: string[] = [];
  const logger = quietLogger(warnings);
  const cluster = await connect({ kubeconfig, context, warn: logger.warn });
  const place = { cluster, namespace: namespace ?? cluster.identity.namespace, warnings };
  return diagnoseLive(targets, { ...logger, ...place, restarts: 2, health: [] }).finally(() => cluster.close());
}
