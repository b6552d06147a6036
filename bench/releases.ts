import { stringify } from 'yaml';
import type { Files } from '../sandbox/repository.js';
import { prebuild, SOURCE } from './application.js';
import { check, interleave, SHIP, timed, timedShip } from './measure.js';
import { checkServing, newNamespace, newRepository, type Setting, serviceObjects, yamlOf } from './setting.js';
import { faster, memory, type Row, slower } from './table.js';

const namesOf = (count: number) => Array.from({ length: count }, (_, index) => `service-${index}`);
const filesOf = (names: string[], files: (name: string) => Files) => Object.assign({}, ...names.map(files));
const releasesOf = (names: string[]) => Object.fromEntries(names.map((name) => [name, {}]));
const CHANGED = 'service-0';

/** Services that ship builds and commits, all deployed. The first has three pods, the others one each. */
async function built(setting: Setting, count: number) {
  const { base, registry, dir } = setting.facts;
  const [namespace, names] = [await newNamespace(setting), namesOf(count)];
  const images = `${registry}/${namespace}`;
  const build = { layers: { base, copy: { '{release}/app': '/app' } } };
  const project = await newRepository(setting, {
    ...filesOf(names, (name) => ({
      ...Object.fromEntries(Object.entries(SOURCE).map(([path, text]) => [`${name}/${path}`, text])),
      [`${name}/deploy/all.yaml`]: yamlOf(
        serviceObjects(`${images}/${name}`, { name, replicas: name === CHANGED ? 3 : 1 }),
      ),
    })),
    'ship.yaml': stringify({
      name: 'system',
      images: [{ repository: `${images}/{release}`, inputs: ['{release}/app'], build }],
      releases: releasesOf(names),
      environments: {
        bench: { namespace, manifests: '{release}/deploy', git: { push: true }, soak: 0, deadline: '10m' },
      },
    }),
  });
  await timed(SHIP, { cwd: project.dir });
  const sample = { peakMiB: 0, change };
  async function change(round: number): Promise<number> {
    await project.pull();
    const commit = await project.publish('Change one', { [`${CHANGED}/app/version`]: `${round + 1}\n` });
    const { seconds, stdout, peakMiB } = await timedShip(['--output', 'json'], { cwd: project.dir }, dir);
    await checkServing(setting, namespace, `${images}/${CHANGED}:${commit.slice(0, 12)}`, CHANGED);
    const unchanged = JSON.parse(stdout).releases.filter(({ outcome }: { outcome: string }) => outcome === 'unchanged');
    check(unchanged.length === count - 1, `${unchanged.length} of ${count} releases are unchanged`);
    sample.peakMiB = Math.max(sample.peakMiB, peakMiB);
    return seconds;
  }
  return sample;
}

/** A chart for each service, with images that are built already, all deployed by `command`. */
async function charts(setting: Setting, count: number, repository: string, command: string[]) {
  const [namespace, names] = [await newNamespace(setting), namesOf(count)];
  const values = (version: number) => stringify({ image: `${repository}:v${version}` });
  const project = await newRepository(setting, {
    ...filesOf(names, (name) => ({
      [`${name}/Chart.yaml`]: stringify({ apiVersion: 'v2', name, version: '1.0.0' }),
      [`${name}/values.yaml`]: values(0),
      [`${name}/templates/all.yaml`]: yamlOf(
        serviceObjects('{{ .Values.image }}', { name, replicas: name === CHANGED ? 3 : 1 }),
      ),
    })),
    'ship.yaml': stringify({
      name: 'system',
      releases: releasesOf(names),
      environments: { bench: { namespace, manifests: { chart: '{release}' }, soak: 0 } },
    }),
    'helmfile.yaml': stringify({
      helmDefaults: { wait: true },
      releases: names.map((name) => ({ name, namespace, chart: `./${name}` })),
    }),
  });
  await timed(command, { cwd: project.dir });
  return async (round: number) => {
    await project.commit('Change one', { [`${CHANGED}/values.yaml`]: values(round) });
    const { seconds } = await timed(command, { cwd: project.dir });
    await checkServing(setting, namespace, `${repository}:v${round}`, CHANGED);
    return seconds;
  };
}

export async function* twenty(setting: Setting): AsyncGenerator<Row> {
  const repository = await prebuild(setting, 'twenty', setting.rounds);
  const helmfile = (concurrency: number) =>
    charts(setting, 20, repository, ['helmfile', 'sync', '--skip-deps', `--concurrency=${concurrency}`]);
  const { one, all, oneChart, allCharts, ...peers } = await interleave(setting.rounds, {
    one: (await built(setting, 1)).change,
    all: (await built(setting, 20)).change,
    oneChart: await charts(setting, 1, repository, SHIP),
    allCharts: await charts(setting, 20, repository, SHIP),
    '4 at a time': await helmfile(4),
    'all at once': await helmfile(20),
  });
  const [[concurrency, best] = ['', 0]] = Object.entries(peers).sort(([, a], [, b]) => a - b);
  yield slower('one of 20 services changed: build, commit and deploy', all, 'it alone', one, 2);
  yield slower('one of 20 charts changed', allCharts, 'it alone', oneChart, 2);
  yield faster('the same', allCharts, `helmfile sync, ${concurrency}`, best, 3);
}

export async function* hundreds(setting: Setting): AsyncGenerator<Row> {
  const [fewer, more] = [await built(setting, 50), await built(setting, 200)];
  const times = await interleave(setting.rounds, { fewer: fewer.change, more: more.change });
  yield slower('one of 200 services changed', times.more, 'one of 50', times.fewer, 4);
  yield memory('the same: peak memory', more.peakMiB, 500);
}
