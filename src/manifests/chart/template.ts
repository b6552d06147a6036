import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from '../../system/scratch.js';
import { writeYaml } from '../../system/yaml/write.js';
import type { Manifest } from '../manifest.js';
import { refusalOf } from '../sources/rendering.js';
import type { Surroundings } from '../sources/source.js';
import type { Chart } from './chart.js';
import { clusterFlags, helm, helmVersion } from './helm.js';
import { hooksOf, readOutput } from './output.js';
import type { Values } from './values.js';

export type Templating = Pick<Surroundings, 'release' | 'namespace' | 'signal' | 'cluster'> & { isUpgrade: boolean };

/** The chart's objects, tests aside. Values go through standard input, as they may be secret. */
export async function template(chart: Chart, values: Values, templating: Templating): Promise<Manifest[]> {
  const { release, namespace, isUpgrade, cluster, signal } = templating;
  const run = (flags: string[]) =>
    helm(
      [
        'template',
        release,
        chart.path,
        `--namespace=${namespace}`,
        '--include-crds',
        '--values=-',
        `--is-upgrade=${isUpgrade}`,
        ...flags,
      ],
      { input: writeYaml(values), signal },
    ).catch((error: unknown) => {
      throw refusalOf(error, chart.shown, 'Fix the chart or its values.');
    });
  const text = await (cluster ? forCluster(run, clusterFlags(await cluster())) : run(['--skip-tests']));
  return readOutput(text, chart).filter(({ object }) => !hooksOf(object).some((hook) => hook.startsWith('test')));
}

// Of objects that it writes to a folder, Helm does not ask that their kinds be served already, nor that they be its own.
async function forCluster(run: (flags: string[]) => Promise<string>, flags: string[]): Promise<string> {
  const validate = (await helmVersion()).major === 3 ? ['--validate'] : [];
  const folder = scratchFolder('rendered');
  try {
    await run([...flags, ...validate, '--dry-run=server', '--skip-tests', `--output-dir=${folder}`]);
    return readdirSync(folder, { recursive: true, withFileTypes: true })
      .flatMap((entry) => (entry.isFile() ? [join(entry.parentPath, entry.name)] : []))
      .sort()
      .map((file) => readFileSync(file, 'utf8'))
      .join('\n');
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
