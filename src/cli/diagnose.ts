import type { Environment } from '../config/project.js';
import { connect } from '../kubernetes/client/connect.js';
import { type Diagnosis, diagnoseFile, diagnoseLive, diagnoseRelease } from '../operations/inspect/diagnose.js';
import { quietLogger } from '../operations/inspect/inspection.js';
import { parseTargets, type Target } from '../operations/inspect/targets.js';
import { diagnosisText, verdictsText } from '../report/health.js';
import type { Colors } from '../report/layout.js';
import { worstOf } from '../rollout/examine.js';
import { groupBy } from '../system/data.js';
import { UsageError, usage } from '../system/errors.js';
import { printEach } from './each-release.js';
import type { Flags } from './flags.js';
import { printDocument, printWarnings } from './output.js';
import type { Settings } from './setting.js';
import { loadAll, NO_VARIABLES } from './setting.js';

const NO_PROJECT = { restarts: 2, health: [] };

export async function diagnoseCommand(
  words: string[],
  flags: Flags & { all?: boolean; file?: string },
): Promise<number> {
  const { environment, targets } = parseTargets(words);
  const { all = false, file } = flags;
  if (file !== undefined && (all || targets.length > 0))
    throw usage(
      '--file judges all the objects in the file, and no others',
      'Leave out --all and the names of objects.',
    );
  const settings = await loadAll(environment, flags, NO_VARIABLES).catch((error: unknown) => {
    const reason = error instanceof UsageError && environment === undefined && !flags.config && error.failure.reason;
    if (reason === 'NoConfig' || (reason === 'UnknownEnvironment' && (all || targets.length > 0))) return undefined;
    throw error;
  });
  if (file !== undefined) return fromFile(file, settings?.[0].project.environment, flags);
  const text = (diagnosis: Diagnosis, colors: Colors, width = process.stdout.columns) =>
    diagnosisText(diagnosis, colors, width);
  if (!settings) {
    const diagnosis = await byKubeconfig(targets, flags);
    printWarnings(diagnosis.warnings);
    printDocument(diagnosis, (colors) => text(diagnosis, colors), flags);
    return diagnosis.health === 'failing' ? 1 : 0;
  }
  // What is named, and the whole of a namespace, are no one release's.
  const places = groupBy(settings, ({ project: { environment: one } }) =>
    [one.context, one.targetContext, one.namespace].join(),
  );
  const asked = all || targets.length > 0 ? ([...places.values()].map(([first]) => first) as Settings) : settings;
  const found = await printEach(asked, flags, {
    read: (inspection) => diagnoseRelease(inspection, targets, all),
    text,
    whole: (diagnoses) => ({ health: worstOf(diagnoses) }),
  });
  return found.some((diagnosis) => !diagnosis || diagnosis.health === 'failing') ? 1 : 0;
}

function fromFile(file: string, environment: Environment | undefined, flags: Flags): number {
  const diagnosis = diagnoseFile(file, environment ?? NO_PROJECT);
  printDocument(diagnosis, (colors) => verdictsText(diagnosis.verdicts, colors, process.stdout.columns), flags);
  const errors = environment?.unchecked === 'fail' ? ['failed', 'unchecked'] : ['failed'];
  return diagnosis.verdicts.some(({ state }) => errors.includes(state)) ? 1 : 0;
}

async function byKubeconfig(targets: Target[], { kubeconfig, context, namespace }: Flags): Promise<Diagnosis> {
  const warnings: string[] = [];
  const logger = quietLogger(warnings);
  const cluster = await connect({ kubeconfig, context, warn: logger.warn });
  const place = { cluster, namespace: namespace ?? cluster.identity.namespace, warnings };
  return diagnoseLive(targets, { ...logger, ...place, ...NO_PROJECT }).finally(() => cluster.close());
}
