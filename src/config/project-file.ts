import { realpath } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { isRecord, type Path, valueAt } from '../system/data.js';
import { memoize, once } from '../system/once.js';
import { addSecret } from '../system/redact.js';
import { proofread } from './check.js';
import { type ConfigDocument, readConfigDocument } from './document.js';
import { environmentSchema } from './environment-schema.js';
import { imageDocuments } from './image-entry.js';
import { imageSchema } from './image-schema.js';
import { type Layer, layerAt, layered } from './layers.js';
import type { ImageConfig } from './project.js';
import { defaultsSchema, projectSchema } from './project-schema.js';
import { OWN_KEYS, type ReleaseEntry, readReleases } from './releases.js';
import { type Unset, VariableReader } from './unset.js';
import { hasVariable } from './variables.js';

export const INIT = 'Run ship init to write one, or name the file with --config.';

/** One `ship.yaml`, checked as far as that takes no environment. */
export class ProjectFile {
  readonly settings;
  readonly unset: Unset;
  readonly environments: string[];
  readonly releases: ReleaseEntry[];

  /** `needed` are the keys whose variables must be set. */
  static async read(config: string, needed?: readonly string[], remedy = INIT): Promise<ProjectFile> {
    const document = await readConfigDocument(resolve(config), remedy);
    // Git reports real paths, and these are compared with them.
    return new ProjectFile(document, join(await realpath(dirname(config)), basename(config)), needed);
  }

  private constructor(
    readonly document: ConfigDocument,
    file: string,
    needed: readonly string[] | undefined,
  ) {
    // Every command inherits them, whichever release or environment it runs for.
    for (const variable of secretVariables(document.value)) addSecret(process.env[variable] ?? '');
    const variables = new VariableReader(needed);
    const { name, sbom, sign, lint, insecureRegistries } = variables.keys(
      projectSchema,
      document,
      outline(document.value),
    );
    this.settings = { name, sbom, sign, lint, insecureRegistries, file, dir: dirname(file) };
    this.unset = variables.unset;
    proofread(defaultsSchema, document, valueAt(document.value, ['defaults']) ?? {}, ['defaults']);
    this.environments = Object.keys(valueAt(document.value, ['environments']) ?? {});
    this.releases = readReleases(document, this.environments);
  }

  readonly releasesIn = memoize((environment: string) =>
    this.releases.filter(({ absentIn }) => !absentIn.includes(environment)),
  );

  /** Defaults, the environment, the release, and the release's own entry for the environment. */
  layersOf(environment: string, release?: string): Layer[] {
    const { document } = this;
    const shared = [layerAt(document, ['defaults'], ['image']), layerAt(document, ['environments', environment])];
    if (release === undefined) return shared;
    const at = ['releases', release];
    const own = [layerAt(document, at, OWN_KEYS), layerAt(document, [...at, 'environments', environment])];
    return [...shared, ...own.filter(({ value }) => isRecord(value))];
  }

  /** Checks the environments that are not in use too, so that a slip shows early. */
  proofread(): void {
    for (const merged of this.#everyEnvironment()) proofread(environmentSchema, merged, merged.value, []);
  }

  /** Taken as written, so that an image's tag is the same whichever environment is in use. */
  readonly manifestPaths = once(() => {
    const paths = this.#everyEnvironment().flatMap(({ value }) => localManifests(value));
    return [...new Set(paths)].map((path) => resolve(this.settings.dir, path));
  });

  /** A release that lists no images has the project's. */
  imagesOf(release: string | undefined, variables: VariableReader): ImageConfig[] {
    const { document } = this;
    const { at, documents } = imageDocuments(document, release, this.settings.name);
    const images = documents.map((merged): ImageConfig => {
      const buildVariables: Record<string, string> = {};
      const image = variables.whole('images', imageSchema, merged, (variable, found, [key]) => {
        if (key === 'build') buildVariables[variable] = found;
      });
      return { ...image, buildVariables };
    });
    return distinct(images, document, at);
  }

  readonly #everyEnvironment = once(() =>
    this.environments.flatMap((env) => {
      const releases = this.releases.filter(({ project, absentIn }) => !project && !absentIn.includes(env));
      return (this.releases.length > 0 ? releases : [undefined]).flatMap((release) => {
        const layers = this.layersOf(env, release?.name);
        const names = { env, release: release?.name ?? this.settings.name };
        const { value } = layered(layers, homeOf(layers), names);
        const contexts = [valueAt(value, ['clusters']) ?? valueAt(value, ['context'])].flat(2);
        // A path names each cluster's own files; for all else, one stands for them all.
        const differs = JSON.stringify(valueAt(value, ['manifests']) ?? '').includes('{cluster}');
        return contexts
          .slice(0, differs ? undefined : 1)
          .map((cluster) => layered(layers, homeOf(layers), { ...names, cluster: String(cluster ?? 'cluster') }));
      });
    }),
  );
}

/** Where a key that is missing should be written: in the release, or else in the environment. */
export const homeOf = (layers: Layer[]) => (layers[2] ?? layers[1]) as Layer;

/** Each `env` below a key `secrets`. */
function secretVariables(value: unknown, isSecret = false): string[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, item]) =>
    isSecret && key === 'env' && typeof item === 'string' ? item : secretVariables(item, isSecret || key === 'secrets'),
  );
}

/** Without the keys that are free for anchors, and without what is read later. */
function outline(value: unknown): unknown {
  if (!isRecord(value)) return value;
  const emptied = (key: string, item: unknown) => {
    if (key === 'images') return Array.isArray(item) ? [] : item;
    return ['defaults', 'releases', 'environments'].includes(key) && isRecord(item) ? {} : item;
  };
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, item]) => (key.startsWith('x-') ? [] : [[key, emptied(key, item)]])),
  );
}

function distinct(images: ImageConfig[], document: ConfigDocument, list: Path): ImageConfig[] {
  for (const [index, image] of images.entries()) {
    const earlier = images.slice(0, index);
    const at = [...list, index];
    if (earlier.some(({ name }) => name === image.name)) {
      throw document.error(at, `two images are named "${image.name}"`, 'Give each its own name.');
    }
    if (earlier.some(({ repository, tag }) => repository === image.repository && tag === image.tag)) {
      const remedy = `Give each its own template, as in tag: "${image.name}-{sha}".`;
      throw document.error(at, `two images would get the same tag in ${image.repository}`, remedy);
    }
  }
  return images;
}

function localManifests(environment: unknown): string[] {
  if (valueAt(environment, ['git', 'repository'])) return [];
  return [valueAt(environment, ['manifests'])]
    .flat()
    .flatMap((source) => (isRecord(source) ? [source.chart, source.values].flat() : [source]))
    .filter((path): path is string => typeof path === 'string' && !hasVariable(path));
}
