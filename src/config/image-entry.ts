import { posix } from 'node:path';
import { contentHash, isRecord, recordsIn, valueAt } from '../system/data.js';
import { UsageError } from '../system/errors.js';
import { parseConfigDocument } from './document.js';
import { imageSchema } from './image-schema.js';
import type { ImageConfig } from './project.js';
import { expand, hasVariable } from './variables.js';

/** The images of one version of `ship.yaml`. No variable has to be set, and nothing else in the file has to be valid. */
export type ImageEntries = {
  /** A hash of what the image's entry says of its content, with the defaults merged. Undefined where it has no entry. */
  hashOf(image: Pick<ImageConfig, 'name' | 'repository'>): string | undefined;
  /** A ship that counted the whole file among the inputs could read this version, and so may have tagged an image for it. */
  isFirstFormat: boolean;
};

type Entry = Record<string, unknown>;

export function readImageEntries(bytes: Buffer): ImageEntries {
  const file = parsed(bytes);
  const entriesAt = (place: unknown, release: unknown): Entry[] => {
    const environments = Object.values(valueAt(place, ['environments']) ?? {});
    const written = [valueAt(file, ['defaults']), place, ...environments].flatMap((one) =>
      recordsIn(valueAt(one, ['images'])),
    );
    return written.map((entry) => {
      const whole = filled(merged(valueAt(file, ['defaults', 'image']), entry), '{release}', release);
      const name = whole.name ?? posix.basename(String(whole.repository));
      return { ...filled(whole, '{name}', name), name };
    });
  };
  const entries = [
    ...entriesAt(file, valueAt(file, ['name'])),
    ...Object.entries(valueAt(file, ['releases']) ?? {}).flatMap(([release, place]) => entriesAt(place, release)),
  ].map((entry) => ({ entry, name: read(entry.name), repository: read(entry.repository) }));
  return {
    hashOf(image) {
      const own = entries.filter(
        ({ name, repository }) => name === image.name && (repository === image.repository || hasVariable(repository)),
      );
      return own.length > 0 ? contentHash(own.map(({ entry }) => contentOf(entry))) : undefined;
    },
    isFirstFormat: ['defaults', 'releases'].every((key) => valueAt(file, [key]) === undefined),
  };
}

function parsed(bytes: Buffer): unknown {
  try {
    return parseConfigDocument(bytes, 'ship.yaml').value;
  } catch (error) {
    if (error instanceof UsageError) return undefined;
    throw error;
  }
}

/** The order of `copy` is that of the layers, and the order of `env` is in the image too. */
function contentOf({ inputs, build }: Entry): string {
  const { data = { inputs, build } } = imageSchema.safeParse({ repository: 'any', inputs, build });
  return JSON.stringify([data.inputs, data.build]);
}

const read = (value: unknown) => expand(String(value), { variables: process.env, onMissing: (name) => `\${${name}}` });

function merged(under: unknown, over: Entry): Entry {
  const base = isRecord(under) ? under : {};
  const own = Object.entries(over).flatMap(([key, value]) =>
    value === null ? [] : [[key, isRecord(value) ? merged(base[key], value) : value]],
  );
  return { ...base, ...Object.fromEntries(own) };
}

function filled(entry: Entry, placeholder: string, value: unknown): Entry {
  return JSON.parse(JSON.stringify(entry).replaceAll(placeholder, () => JSON.stringify(String(value)).slice(1, -1)));
}
