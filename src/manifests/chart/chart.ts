import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { RemoteChart } from '../../config/project.js';
import { isRecord, valueAt } from '../../system/data.js';
import { ShipError, UsageError } from '../../system/errors.js';
import { scratchFolder } from '../../system/paths.js';
import { decode } from '../../system/text.js';
import { readDocuments } from '../../system/yaml/read.js';
import { missing, shownFrom } from '../sources/find-files.js';
import { programErrorOf } from '../sources/rendering.js';
import { ScratchCopy } from '../sources/scratch-copy.js';
import { helm } from './helm.js';
import { type Fetching, plainHttp, repositoryList } from './repositories.js';

/** A chart with its dependencies, in the folder or archive `path`. `home` is the user's own folder, where it has one. */
export type Chart = { path: string; shown: string; home?: string };

type Dependency = { name: string; repository: string; version: string };

export async function openChart(chart: string | RemoteChart, input: Fetching & { dir: string }): Promise<Chart> {
  const remote = typeof chart === 'string' ? ociChart(chart) : chart;
  if (remote) {
    const path = await pull(remote, input).catch(unavailable(remote.name));
    return { path, shown: remote.name };
  }
  const home = resolve(input.dir, String(chart));
  const shown = shownFrom(input.dir, home);
  if (!existsSync(home)) throw missing(shown, home);
  if (statSync(home).isFile()) return { path: home, shown };
  if (!existsSync(join(home, 'Chart.yaml')))
    throw new UsageError({
      reason: 'NotAChart',
      message: `${shown} has no Chart.yaml`,
      remedy: 'Name the folder of a chart, or give chart as { repository, name, version }.',
      file: shown,
    });
  if (isComplete(home, input.dir)) return { path: home, shown, home };
  return { path: await withDependencies(home, new ScratchCopy(), input).catch(unavailable(shown)), shown, home };
}

function ociChart(address: string): RemoteChart | undefined {
  const [, repository, name, version] = /^(oci:\/\/.+)\/([^/:]+)(?::([^/]+))?$/.exec(address) ?? [];
  return repository && name ? { repository, name, version } : undefined;
}

const unavailable = (file: string) => (error: unknown) => {
  const said = programErrorOf(error);
  const remedy = 'Check its repository, name and version. Log in with "helm repo add" or "helm registry login".';
  throw said ? new ShipError({ reason: 'ChartUnavailable', ...said, remedy, file }) : error;
};

async function pull({ repository, name, version }: RemoteChart, fetching: Fetching): Promise<string> {
  const { names, env } = await repositoryList([repository], fetching);
  const options = { env, signal: fetching.signal };
  if (names.length > 0) await helm(['repo', 'update'], options);
  const folder = scratchFolder('chart');
  const reference = `${names[0] ?? repository.replace(/\/$/, '')}/${name}`;
  const flags = [...(version ? [`--version=${version}`] : []), ...plainHttp([repository], fetching)];
  await helm(['pull', '--destination', folder, ...flags, '--', reference], options);
  return join(folder, readdirSync(folder)[0] ?? '');
}

async function withDependencies(
  home: string,
  replica: ScratchCopy,
  input: Fetching & { dir: string },
): Promise<string> {
  const copy = replica.copy(home);
  if (isComplete(home, input.dir)) return copy;
  const addresses = dependenciesIn(home, ['Chart.yaml', 'requirements.yaml'], input.dir).map((one) => one.repository);
  for (const address of addresses) {
    const folder = address.startsWith('file://') && resolve(home, address.slice('file://'.length));
    if (folder && existsSync(folder) && !existsSync(replica.pathOf(folder)))
      await withDependencies(folder, replica, input);
  }
  const { env } = await repositoryList(addresses, input);
  await helm(['dependency', 'build', copy, ...plainHttp(addresses, input)], { env, signal: input.signal });
  return copy;
}

/** An archive that an earlier `helm dependency build` left may be of another version, or of a folder that has changed. */
function isComplete(home: string, dir: string): boolean {
  const locked = dependenciesIn(home, ['Chart.lock', 'requirements.lock'], dir);
  const present = existsSync(join(home, 'charts')) ? readdirSync(join(home, 'charts')) : [];
  return dependenciesIn(home, ['Chart.yaml', 'requirements.yaml'], dir).every(({ name, repository, version }) => {
    if (!repository || present.includes(name)) return true;
    if (repository.startsWith('file://') && existsSync(resolve(home, repository.slice('file://'.length)))) return false;
    const exact = /^v?\d+\.\d+\.\d+\S*$/.test(version) ? version : locked.find((one) => one.name === name)?.version;
    const archives = present.filter((entry) => entry.startsWith(`${name}-`));
    return archives.some((entry) => !exact || entry.endsWith(`${exact.replace(/^v/, '')}.tgz`));
  });
}

function dependenciesIn(home: string, names: string[], dir: string): Dependency[] {
  return names
    .map((name) => join(home, name))
    .filter((path) => existsSync(path))
    .flatMap((path) => {
      const file = shownFrom(dir, path);
      const listed = valueAt(readDocuments(decode(readFileSync(path), file), file)[0]?.value, ['dependencies']);
      return Array.isArray(listed) ? listed.filter(isRecord) : [];
    })
    .map(({ name, repository, version }) => ({
      name: String(name),
      repository: String(repository ?? ''),
      version: String(version ?? ''),
    }));
}
