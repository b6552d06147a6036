import { posix } from 'node:path';
import { contentHash, valueAt } from '../system/data.js';
import { UsageError } from '../system/errors.js';
import { type ConfigDocument, parseConfigDocument } from './document.js';
import { imageSchema } from './image-schema.js';
import { layerAt, layered } from './layers.js';
import type { ImageConfig } from './project.js';
import { expand, hasVariable } from './variables.js';

/** The images of one version of `ship.yaml`. No variable has to be set, and nothing else in the file has to be valid. */
export type ImageEntries = {
  /** A hash of what the image's entry says of its content, with the defaults merged. Undefined where it has no entry. */
  hashOf(image: Pick<ImageConfig, 'name' | 'repository'>): string | undefined;
  /** A ship that counted the whole file among the inputs could read this version, and so may have tagged an image for it. */
  isFirstFormat: boolean;
};

/** Each image of a release, with `defaults.image` merged in. A release that lists no images has the project's. */
export function imageDocuments(document: ConfigDocument, release: string | undefined, project: string) {
  const own = ['releases', release ?? '', 'images'];
  const at = valueAt(document.value, own) ? own : ['images'];
  const list = valueAt(document.value, at);
  const documents = (Array.isArray(list) ? list : []).map((written, index) => {
    const entry = { document, at: [...at, index], value: typeof written === 'string' ? { name: written } : written };
    const layers = [layerAt(document, ['defaults', 'image']), entry];
    const names = { release: release ?? project };
    return layered(layers, entry, { ...names, name: nameIn(layered(layers, entry, names).value) });
  });
  return { at, documents };
}

const nameIn = (entry: unknown) =>
  String(valueAt(entry, ['name']) ?? posix.basename(String(valueAt(entry, ['repository']))));

export function readImageEntries(bytes: Buffer): ImageEntries {
  const document = parsed(bytes);
  const file = document?.value;
  const releases = Object.keys(valueAt(file, ['releases']) ?? {});
  const entries = (releases.length > 0 ? releases : [undefined])
    .flatMap((release) => (document ? imageDocuments(document, release, read(valueAt(file, ['name']))).documents : []))
    .map(({ value }) => ({
      entry: value,
      name: posix.basename(read(valueAt(value, ['name']) ?? valueAt(value, ['repository']))),
      repository: read(valueAt(value, ['repository'])),
    }));
  return {
    hashOf(image) {
      const own = entries.filter(
        ({ name, repository }) => name === image.name && (repository === image.repository || hasVariable(repository)),
      );
      return own.length > 0 ? contentHash([...new Set(own.map(({ entry }) => contentOf(entry)))]) : undefined;
    },
    isFirstFormat: ['defaults', 'releases'].every((key) => valueAt(file, [key]) === undefined),
  };
}

function parsed(bytes: Buffer): ConfigDocument | undefined {
  try {
    return parseConfigDocument(bytes, 'ship.yaml');
  } catch (error) {
    if (error instanceof UsageError) return undefined;
    throw error;
  }
}

/** The order of `copy` is that of the layers, and the order of `env` is in the image too. */
function contentOf(entry: unknown): string {
  const [inputs, build] = [valueAt(entry, ['inputs']), valueAt(entry, ['build'])];
  const { data = { inputs, build } } = imageSchema.safeParse({ repository: 'any', inputs, build });
  return JSON.stringify([data.inputs, data.build]);
}

const read = (value: unknown) =>
  String(expand(String(value), { variables: process.env, onMissing: (name) => `\${${name}}` }));
