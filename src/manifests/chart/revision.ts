import { cpSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from '../../system/paths.js';
import type { ChartRevision, Surroundings } from '../sources/source.js';
import type { Chart } from './chart.js';
import { historyIfReadable } from './history.js';

export const FIRST: ChartRevision = { number: 1, isUpgrade: false };

/** Under `apply` too, a release that Helm once installed is being upgraded. */
export async function nextRevision({
  delivery,
  revision,
  cluster,
  namespace,
  release,
  signal,
}: Surroundings): Promise<ChartRevision> {
  const own = delivery === 'helm' ? undefined : await revision?.();
  if (own || !cluster) return own ?? FIRST;
  const last = (await historyIfReadable(await cluster(), { namespace, name: release }, { signal }))?.at(-1);
  return last ? { number: last.version + 1, isUpgrade: last.status !== 'uninstalled' } : FIRST;
}

/**
 * `helm template` always renders revision 1. This gives a copy of the chart with a template that corrects the number.
 * Helm runs the deepest template first, and all of them share one `.Release`.
 */
export async function withRevision(chart: Chart, number: number): Promise<Chart> {
  const path = scratchFolder('chart');
  if (statSync(chart.path).isFile()) await (await import('tar')).extract({ file: chart.path, cwd: path, strip: 1 });
  else cpSync(chart.path, path, { recursive: true, dereference: true });
  const folder = join(path, 'templates', ...Array(20).fill('a'));
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'revision.yaml'), `{{- $_ := set .Release "Revision" ${number} -}}`);
  return { ...chart, path };
}
