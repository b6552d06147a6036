import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { valueAt } from '../system/data.js';
import { UsageError, usage } from '../system/errors.js';
import { chooseFrom } from '../system/nearest.js';
import { folderWith } from '../system/paths.js';
import { readConfigDocument } from './document.js';
import type { Project } from './project.js';
import { INIT, ProjectFile } from './project-file.js';
import { checkTogether, type Overrides, projectsOf } from './release-projects.js';
import { flag } from './shapes.js';
import { VariableReader } from './unset.js';

const FILE_NAMES = ['ship.yaml', 'ship.yml'];

export type Selection = {
  config?: string;
  environment?: string;
  /** Names of releases, and of clusters. Absent: all. */
  only?: string[];
  clusters?: string[];
  overrides?: Overrides;
  /** The keys whose variables the command needs. Absent: all. */
  needed?: readonly string[];
};

export type Settings = Omit<Project, 'environment' | 'manifestPaths'>;

/** One for each release in each cluster, wave by wave, and each after those that it needs. */
export async function loadProjects(selection: Selection): Promise<[Project, ...Project[]]> {
  const { config = findConfig() ?? noConfig(), only, clusters, overrides = {}, needed } = selection;
  const file = await ProjectFile.read(config, needed);
  file.proofread();
  const environment = chooseEnvironment(selection.environment ?? defaultOf(file), file);
  const here = file.releasesIn(environment);
  const releases = file.releases.length > 0 ? here.filter(({ name }) => only?.includes(name) ?? true) : [undefined];
  const all = (await Promise.all(releases.map((one) => projectsOf(file, environment, one, overrides, needed)))).flat();

  const names = file.releases.length > 0 ? here.map(({ name }) => name) : all.map((one) => one.environment.release);
  refuseUnknown('release', only, names, environment);
  refuseUnknown('cluster', clusters, [...new Set(all.flatMap((one) => one.environment.cluster ?? []))], environment);
  checkTogether(all, file.document);
  const [first, ...rest] = all
    .filter((one) => clusters?.includes(one.environment.cluster ?? '') ?? true)
    .sort((a, b) => (a.entry?.wave ?? 0) - (b.entry?.wave ?? 0));
  if (first) return [first, ...rest];
  throw file.document.error(['environments', environment], `no release is deployed to ${environment}`, 'Add one.');
}

/** The first of them. */
export const loadProject = async (selection: Selection): Promise<Project> => (await loadProjects(selection))[0];

/** What holds for every environment, with all releases' images. Undefined where there is no `ship.yaml`. */
export async function loadSettings(config = findConfig()): Promise<Settings | undefined> {
  if (!config) return undefined;
  const file = await ProjectFile.read(config, []);
  file.proofread();
  const releases = file.releases.length > 0 ? file.releases.filter(({ project }) => !project) : [undefined];
  return { ...file.settings, images: releases.flatMap((one) => file.imagesOf(one?.name, new VariableReader([]))) };
}

export const environmentNames = (config?: string) => keysOf('environments', config);
export const releaseNames = (config?: string) => keysOf('releases', config);

async function keysOf(key: string, config = findConfig() ?? noConfig()): Promise<string[]> {
  return Object.keys(valueAt((await readConfigDocument(resolve(config), INIT)).value, [key]) ?? {});
}

function findConfig(): string | undefined {
  const dir = folderWith(process.cwd(), ...FILE_NAMES, '.git');
  return dir && FILE_NAMES.map((name) => join(dir, name)).find(existsSync);
}

function noConfig(): never {
  throw new UsageError({ reason: 'NoConfig', message: `there is no ship.yaml in ${process.cwd()}`, remedy: INIT });
}

function defaultOf({ environments, document }: ProjectFile): string | undefined {
  const [name, second] = environments.filter(
    (one) => flag.safeParse(valueAt(document.value, ['environments', one, 'default'])).data,
  );
  if (second)
    throw document.error(
      ['environments', second, 'default'],
      `both ${name} and ${second} are the default`,
      'Keep one.',
    );
  return name;
}

function chooseEnvironment(wanted: string | undefined, { environments: names, document }: ProjectFile): string {
  const [first] = names;
  if (!first) throw document.error(['environments'], 'environments is empty', 'Add one, with its manifests.');
  if (wanted === undefined && names.length === 1) return first;
  if (wanted !== undefined && names.includes(wanted)) return wanted;
  throw new UsageError({
    reason: 'UnknownEnvironment',
    message: wanted === undefined ? 'there are several environments' : `there is no environment "${wanted}"`,
    remedy: wanted === undefined ? `Name one of: ${names.join(', ')}.` : chooseFrom(wanted, names),
  });
}

function refuseUnknown(what: string, asked: string[] = [], known: string[], environment: string): void {
  const unknown = asked.find((name) => !known.includes(name));
  if (unknown === undefined) return;
  const remedy = known.length > 0 ? chooseFrom(unknown, known) : 'List its clusters in ship.yaml, or use --context.';
  throw usage(`${environment} has no ${what} "${unknown}"`, remedy);
}
