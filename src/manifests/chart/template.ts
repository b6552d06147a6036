import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Capabilities } from '../../config/project.js';
import { BUILT_IN_KINDS } from '../../kubernetes/objects/built-in-kinds.js';
import type { Path } from '../../system/data.js';
import { scratchFolder } from '../../system/paths.js';
import { writeYaml } from '../../system/yaml/write.js';
import type { Manifest } from '../manifest.js';
import { refusalOf } from '../sources/rendering.js';
import type { Surroundings } from '../sources/source.js';
import type { Chart } from './chart.js';
import { clusterFlags, helm, helmVersion } from './helm.js';
import { hooksOf, readOutput } from './output.js';
import { setFlags, type Values } from './values.js';

export type Templating = Pick<Surroundings, 'release' | 'namespace' | 'signal' | 'cluster'> &
  Capabilities & { isUpgrade: boolean; integers: Path[] };

// Helm's own default depends on how it was built, and may be as old as 1.20.
const KUBE_VERSION = '1.34.0';

const OFFLINE =
  ' If it asks for the capabilities of a cluster, set apiVersions or kubeVersion beside chart in ship.yaml.';

/** The chart's objects, tests aside. Values go through standard input, as they may be secret. */
export async function template(chart: Chart, values: Values, templating: Templating): Promise<Manifest[]> {
  const {
    release,
    namespace,
    isUpgrade,
    cluster,
    signal,
    integers,
    kubeVersion = KUBE_VERSION,
    apiVersions = [],
  } = templating;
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
        ...setFlags(values, integers),
        ...flags,
      ],
      { input: writeYaml(values), signal },
    ).catch((error: unknown) => {
      throw refusalOf(error, chart.shown, `Fix the chart or its values.${cluster ? '' : OFFLINE}`);
    });
  const served = [
    ...BUILT_IN_KINDS.flatMap(({ apiVersion, kind }) => [apiVersion, `${apiVersion}/${kind}`]),
    ...apiVersions.flatMap((one) => [one, one.replace(/\/[A-Z]\w*$/, '')]),
  ];
  const offline = ['--skip-tests', `--kube-version=${kubeVersion}`, `--api-versions=${[...new Set(served)].join()}`];
  const text = await (cluster ? forCluster(run, clusterFlags(await cluster())) : run(offline));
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
