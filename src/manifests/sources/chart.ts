import { resolve } from 'node:path';
import type { ManifestSource } from '../../config/project.js';
import { openChart } from '../../helm/chart.js';
import { readOutput } from '../../helm/output.js';
import { helm } from '../../helm/program.js';
import { withValue } from '../../yaml/with-value.js';
import type { CommandPlace } from './command.js';
import { refusalOf } from './rendering.js';
import type { Rendered } from './source.js';

export async function renderChart(
  source: ManifestSource & { source: 'chart' },
  input: CommandPlace,
): Promise<Rendered> {
  const chart = await openChart(source.chart, input);
  const set = Object.entries(source.set).reduce((all, [key, value]) => withValue(all, key.split('.'), value), {});
  const values = [...source.values.map((file) => resolve(input.dir, file)), '-'].flatMap((file) => ['--values', file]);
  const text = await helm(
    [
      'template',
      input.release,
      chart.path,
      '--namespace',
      input.namespace,
      '--include-crds',
      '--skip-tests',
      ...values,
    ],
    { input: JSON.stringify(set), signal: input.signal },
  ).catch((error: unknown) => {
    throw refusalOf(error, chart.shown, 'Mend the chart or its values.');
  });
  return { manifests: readOutput(text, chart) };
}
