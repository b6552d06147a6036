import { connect } from '../cluster/connect.js';
import { UsageError } from '../failure/error.js';
import { diagnosisText } from '../report/checkups.js';
import { type Diagnosis, diagnoseLive, diagnoseRelease } from '../status/diagnose.js';
import { quietVoice, withSession } from '../status/session.js';
import { parseTargets, type Target } from '../status/targets.js';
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
    ? withSession(setting, (session) => diagnoseRelease(session, targets, all))
    : byKubeconfig(targets, flags));
  printWarnings(diagnosis.warnings);
  printDocument(diagnosis, (colors) => diagnosisText(diagnosis, colors, process.stdout.columns), flags);
  return diagnosis.health === 'failing' ? 1 : 0;
}

async function byKubeconfig(targets: Target[], { kubeconfig, context, namespace }: Flags): Promise<Diagnosis> {
  const warnings: string[] = [];
  const voice = quietVoice(warnings);
  const cluster = await connect({ kubeconfig, context, warn: voice.warn });
  const place = { cluster, namespace: namespace ?? cluster.identity.namespace, warnings };
  return diagnoseLive(targets, { ...voice, ...place, restarts: 2, health: [] }).finally(() => cluster.close());
}
