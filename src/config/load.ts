import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import * as z from 'zod';
import { isRecord, type Path, valueAt } from '../system/data.js';
import { UsageError } from '../system/errors.js';
import { chooseFrom } from '../system/nearest.js';
import { folderWith } from '../system/paths.js';
import { interpret, proofread } from './check.js';
import { type ConfigDocument, readConfigDocument } from './document.js';
import { environmentSchema } from './environment-schema.js';
import { imageSchema, sbomSchema, signSchema } from './image-schema.js';
import type { Environment, ImageConfig, Project } from './project.js';
import { dnsName, flag, map, oneOf, oneOrMore, word } from './shapes.js';
import { asWritten, hasVariable } from './variables.js';

const FILE_NAMES = ['ship.yaml', 'ship.yml'];
const INIT = 'Run ship init to write one, or name the file with --config.';

export const projectSchema = map({
  name: dnsName,
  images: z.array(imageSchema).default([]),
  sbom: sbomSchema,
  sign: signSchema,
  lint: z
    .record(
      z.string(),
      z.union([oneOf('error', 'warning', 'note', 'off'), z.literal(false).transform(() => 'off' as const)]),
    )
    .default({}),
  insecureRegistries: oneOrMore(word).default([]),
  environments: z.record(z.string(), z.unknown()),
});

export type Selection = {
  config?: string;
  environment?: string;
  overrides?: Partial<Pick<Environment, 'context' | 'namespace' | 'pipeline' | 'deadlineMs'>>;
};

export type Settings = Omit<Project, 'environment' | 'manifestPaths'>;

export async function loadProject({ config, environment: wanted, overrides = {} }: Selection): Promise<Project> {
  const { settings, environments, document } = await read(config ?? findConfig() ?? noConfig());
  const name = chooseEnvironment(wanted ?? defaultOf(environments, document), Object.keys(environments), document);
  const chosen = interpret(environmentSchema, document, { value: environments[name], at: ['environments', name] });
  const verify = chosen.verify.map((check, index) => ({
    ...check,
    ...asWritten(valueAt(environments[name], ['verify', index])),
  }));
  const given = Object.fromEntries(Object.entries(overrides).filter(([, value]) => value !== undefined));
  return {
    ...settings,
    environment: { ...chosen, verify, name, release: chosen.release ?? settings.name, ...given },
    manifestPaths: [...new Set(Object.values(environments).flatMap(localManifests))].map((path) =>
      resolve(settings.dir, path),
    ),
  };
}

/** What holds for every environment. Undefined where there is no `ship.yaml`. */
export async function loadSettings(config = findConfig()): Promise<Settings | undefined> {
  return config ? (await read(config)).settings : undefined;
}

export async function environmentNames(config = findConfig() ?? noConfig()): Promise<string[]> {
  const { value } = await readConfigDocument(config, INIT);
  return Object.keys(valueAt(value, ['environments']) ?? {});
}

async function read(config: string) {
  const document = await readConfigDocument(resolve(config), INIT);
  // Git reports real paths, and these are compared with them.
  const dir = await realpath(dirname(config));

  const written = valueAt(document.value, ['environments']);
  const buildVariables: Record<string, string>[] = [];
  const {
    images,
    environments: _unread,
    ...rest
  } = interpret(projectSchema, document, {
    value: isRecord(written) ? { ...(document.value as object), environments: {} } : document.value,
    onRead(name, value, [section, index, key]) {
      if (section === 'images' && key === 'build')
        buildVariables[Number(index)] = { ...buildVariables[Number(index)], [name]: value };
    },
  });
  const environments = isRecord(written) ? written : {};
  for (const [name, value] of Object.entries(environments))
    proofread(environmentSchema, document, value ?? {}, ['environments', name]);

  const complete = images.map((image, index) => ({ ...image, buildVariables: buildVariables[index] ?? {} }));
  const settings: Settings = { ...rest, file: join(dir, basename(config)), dir, images: distinct(complete, document) };
  return { settings, environments, document };
}

function findConfig(): string | undefined {
  const dir = folderWith(process.cwd(), ...FILE_NAMES, '.git');
  return dir && FILE_NAMES.map((name) => join(dir, name)).find(existsSync);
}

function noConfig(): never {
  throw new UsageError({ reason: 'NoConfig', message: `there is no ship.yaml in ${process.cwd()}`, remedy: INIT });
}

function defaultOf(environments: Record<string, unknown>, document: ConfigDocument): string | undefined {
  const [name, second] = Object.keys(environments).filter(
    (one) => flag.safeParse(valueAt(environments, [one, 'default'])).data,
  );
  if (second)
    throw document.error(
      ['environments', second, 'default'],
      `both ${name} and ${second} are the default`,
      'Keep one.',
    );
  return name;
}

function chooseEnvironment(wanted: string | undefined, names: string[], document: ConfigDocument): string {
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

function distinct(images: ImageConfig[], document: ConfigDocument): ImageConfig[] {
  for (const [index, image] of images.entries()) {
    const earlier = images.slice(0, index);
    const at: Path = ['images', index];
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

// Taken as written, so that an image's tag is the same whichever environment is in use.
function localManifests(environment: unknown): string[] {
  if (valueAt(environment, ['git', 'repository'])) return [];
  return [valueAt(environment, ['manifests'])]
    .flat()
    .flatMap((source) => (isRecord(source) ? [source.chart, source.values].flat() : [source]))
    .filter((path): path is string => typeof path === 'string' && !hasVariable(path));
}
