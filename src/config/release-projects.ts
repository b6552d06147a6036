import { resolve } from 'node:path';
import { contentHash, groupBy, valueAt } from '../system/data.js';
import { usage } from '../system/errors.js';
import { interpret } from './check.js';
import type { ConfigDocument } from './document.js';
import { environmentSchema } from './environment-schema.js';
import { type Layer, layerAt, layered } from './layers.js';
import { type Environment, isDirect, labelOf, type Project } from './project.js';
import { homeOf, ProjectFile } from './project-file.js';
import { MOST_CLUSTERS } from './project-schema.js';
import { OWN_KEYS, type ReleaseEntry } from './releases.js';
import { VariableReader } from './unset.js';
import { asWritten } from './variables.js';

export type Overrides = Partial<Pick<Environment, 'context' | 'namespace' | 'pipeline' | 'deadlineMs'>>;

/** One release in each of its clusters. `release` is absent where the file has no `releases`. */
export async function projectsOf(
  outer: ProjectFile,
  env: string,
  release: ReleaseEntry | undefined,
  overrides: Overrides,
  needed: readonly string[] | undefined,
): Promise<Project[]> {
  const { file, layers } = release?.project
    ? await ownProject(outer, env, release, needed)
    : { file: outer, layers: outer.layersOf(env, release?.name) };
  const name = (file === outer && release?.name) || file.settings.name;
  const merge = (cluster?: string) => layered(layers, homeOf(layers), { env, release: name, cluster });
  const variables = new VariableReader(needed);
  const images = file.imagesOf(file === outer ? release?.name : undefined, variables);

  const shared = merge();
  const read = <Key extends 'clusters' | 'context'>(key: Key) =>
    interpret(environmentSchema.in.shape[key], shared, { value: valueAt(shared.value, [key]) ?? undefined, at: [key] });
  const waves = read('clusters') as string[][] | undefined;
  if (waves && overrides.context)
    throw usage(`${env} has its own clusters, so --context does not apply`, 'Choose one of them with --cluster.');
  const given = Object.fromEntries(Object.entries(overrides).filter(([, value]) => value !== undefined));

  const projectIn = (cluster: string | undefined, wave: number): Project => {
    const merged = merge(cluster ?? overrides.context ?? (read('context') as string | undefined));
    const { clusters: _clusters, ...chosen } = variables.keys(environmentSchema, merged);
    const verify = chosen.verify.map((check, index) => ({
      ...check,
      ...asWritten(valueAt(merged.value, ['verify', index])),
    }));
    // One controller may deploy to them all from a cluster of its own.
    const context = (!isDirect(chosen) && chosen.targetContext ? chosen.context : cluster) ?? chosen.context;
    const { failure } = merged.error([cluster ? 'clusters' : 'context'], '', '');
    return {
      ...file.settings,
      images,
      environment: { ...chosen, verify, context, cluster, name: env, release: chosen.release ?? name, ...given },
      manifestPaths: file.manifestPaths(),
      unset: { ...file.unset, ...variables.unset },
      entry: (release ?? waves) && {
        ...{ name: release?.name ?? chosen.release ?? name, needs: release?.needs ?? [], wave },
        project: { name: outer.settings.name, file: outer.settings.file, releases: outer.releasesIn(env) },
        contextAt: { file: failure.file, line: failure.line },
      },
    };
  };
  return waves?.flatMap((wave, index) => wave.map((one) => projectIn(one, index))) ?? [projectIn(undefined, 0)];
}

// Their paths and commands start at the outer file's folder.
const NOT_INHERITED = ['image', 'manifests', 'pipeline', 'secrets', 'verify'];

async function ownProject(outer: ProjectFile, env: string, release: ReleaseEntry, needed?: readonly string[]) {
  const { name, project = '' } = release;
  const refuse = (what: string, remedy: string) =>
    outer.document.error(['releases', name], `${project} ${what}`, remedy);
  const file = await ProjectFile.read(resolve(outer.settings.dir, project), needed, `Correct the release ${name}.`);
  if (file.releases.length > 0) throw refuse('has releases of its own', 'List them here instead.');
  if (!file.environments.includes(env))
    throw refuse(
      `has no environment "${env}"`,
      `Add it there, or write ${name}: { project: ${project}, environments: { ${env}: false } }.`,
    );
  const inherited = ({ document, at }: Layer): Layer => {
    const layer = layerAt(document, at, [...OWN_KEYS, ...NOT_INHERITED]);
    const key = valueAt(layer.value, ['requireSignature']);
    const isFile = typeof key === 'string' && !/^(env:|\$)/.test(key);
    return isFile
      ? { ...layer, value: { ...(layer.value as object), requireSignature: resolve(outer.settings.dir, key) } }
      : layer;
  };
  const layers = outer.layersOf(env, name);
  return { file, layers: [...layers.slice(0, 2).map(inherited), ...file.layersOf(env), ...layers.slice(2)] };
}

/** Refuses what only shows between releases. */
export function checkTogether(projects: Project[], document: ConfigDocument): void {
  const refuse = ({ entry, environment }: Project, message: string, remedy: string) => {
    const at = ['releases', entry?.name ?? ''];
    return document.error(
      valueAt(document.value, ['releases']) ? at : ['environments', environment.name],
      message,
      remedy,
    );
  };
  const [first] = projects;
  if (first && new Set(projects.map(({ environment }) => environment.cluster)).size > MOST_CLUSTERS)
    throw refuse(first, `there are more than ${MOST_CLUSTERS} clusters`, 'Leave a fleet to Argo CD or Flux.');

  const places = groupBy(projects, ({ environment: one }) =>
    [one.cluster ?? one.context, one.namespace, one.release].join(),
  );
  for (const [one, other] of places.values())
    if (one && other)
      throw one.entry?.name === other.entry?.name
        ? refuse(other, `the cluster ${one.environment.cluster} is listed twice`, 'Keep it in one wave.')
        : refuse(
            other,
            `${labelOf(one)} and ${labelOf(other)} are both the release ${one.environment.release}`,
            'Give each its own name.',
          );

  const byName = groupBy(projects, ({ entry }) => entry?.name);
  for (const project of projects) {
    const later = neededBy(project, byName).find(({ entry }) => (entry?.wave ?? 0) > (project.entry?.wave ?? 0));
    if (later)
      throw refuse(
        project,
        `${labelOf(project)} needs ${labelOf(later)}, which is in a later wave`,
        'Give both the same waves.',
      );
  }

  const images = [...byName.values()].flatMap(
    ([project]) => project?.images.map((image) => ({ project, image })) ?? [],
  );
  const contentOf = ({ project, image: { build, inputs } }: (typeof images)[number]) =>
    contentHash([project.dir, build, inputs]);
  for (const [one, ...others] of groupBy(images, ({ image }) => `${image.repository}:${image.tag}`).values()) {
    const other = one && others.find((two) => contentOf(two) !== contentOf(one));
    if (one && other)
      throw refuse(
        other.project,
        `${one.project.entry?.name} and ${other.project.entry?.name} would give different images the same tag in ${one.image.repository}`,
        'Give each its own repository or tag, or both the same build and inputs.',
      );
  }
}

/** A needed release counts in the same cluster where it is there, and otherwise wherever it is. */
export function neededBy({ entry, environment }: Project, byName: Map<string | undefined, Project[]>): Project[] {
  return (entry?.needs ?? []).flatMap((name) => {
    const all = byName.get(name) ?? [];
    return all.find((one) => one.environment.cluster === environment.cluster) ?? all;
  });
}
