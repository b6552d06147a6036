import pLimit from 'p-limit';
import { environmentNames, loadSettings } from '../config/load.js';
import { type Overview, overviewOf } from '../operations/inspect/overview.js';
import { needsAttention } from '../operations/inspect/status.js';
import { overviewText } from '../report/overview.js';
import { failureOf, UsageError, usage } from '../system/errors.js';
import type { Flags } from './flags.js';
import { printDocument, printWarnings } from './output.js';
import { AT_ONCE, loadChosen, refuseUnmatched } from './selection.js';

/** `ship status --all`. */
export async function overviewCommand([named]: string[], flags: Flags & { check?: boolean }): Promise<number> {
  const { check = false, namespace, context } = flags;
  if (named ?? namespace ?? context)
    throw usage(
      '--all shows every environment, each in its own place',
      'Leave out the environment, --namespace and --context.',
    );
  // What is wrong with the file itself shows here.
  await loadSettings(flags.config);
  const loaded = [];
  for (const environment of await environmentNames(flags.config))
    loaded.push(
      ...(await loadChosen(environment, flags).catch((error: unknown): Overview[] => {
        // As the namespace of a review environment, which only its pull request names.
        if (!(error instanceof UsageError)) throw error;
        return [{ outcome: 'skipped', environment, failure: failureOf(error) }];
      })),
    );
  refuseUnmatched(
    loaded.filter((one) => 'project' in one),
    flags,
  );
  const environments = await pLimit(AT_ONCE).map(loaded, (one) => ('project' in one ? overviewOf(one, !check) : one));
  printWarnings([...new Set(environments.flatMap((one) => (one.outcome === 'done' ? one.warnings : [])))]);
  printDocument(
    { outcome: 'done', environments },
    (colors) => overviewText(environments, colors, process.stdout.columns),
    flags,
  );
  return environments.some((one) => (one.outcome === 'done' ? needsAttention(one, check) : one.outcome === 'failed'))
    ? 1
    : 0;
}
