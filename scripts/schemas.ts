import * as z from 'zod';
import { type Descriptions, ENVIRONMENT, IMAGE, PIPELINE, PROJECT } from '../src/config/descriptions.js';
import { environmentSchema } from '../src/config/environment-schema.js';
import { imageSchema } from '../src/config/image-schema.js';
import { pipelineSchema } from '../src/config/pipeline-file.js';
import { projectSchema, RELEASE_KEYS } from '../src/config/project-schema.js';

export type Schema = z.core.JSONSchema.JSONSchema;

const isSchema = (value: unknown): value is Schema => typeof value === 'object' && value !== null;

/** The schema and its other forms, with the items of lists and the values of maps. */
export function formsOf(schema: Schema): Schema[] {
  return [
    schema,
    ...[schema.anyOf, schema.items, schema.additionalProperties].flat().filter(isSchema).flatMap(formsOf),
  ];
}

/** Every key at any depth, with its dotted path. A key that may be one item or a list comes twice. */
export function keysOf(schema: Schema, prefix = ''): [string, Schema][] {
  return formsOf(schema)
    .flatMap(({ properties = {} }) => Object.entries(properties))
    .flatMap(([key, inner]) => (isSchema(inner) ? [[prefix + key, inner], ...keysOf(inner, `${prefix}${key}.`)] : []));
}

function asWritten(definition: z.ZodType, descriptions: Descriptions): Schema {
  const generated = z.toJSONSchema(definition, {
    io: 'input',
    target: 'draft-7',
    // Zod leaves out the default of a value that is transformed.
    override({ zodSchema: { _zod }, jsonSchema }) {
      if (_zod.def.type === 'default' || _zod.def.type === 'prefault') jsonSchema.default = _zod.def.defaultValue;
    },
  });
  // Keys of one type share their part of it.
  const schema: Schema = JSON.parse(JSON.stringify(generated));
  for (const [path, key] of keysOf(schema)) key.description = descriptions[path];
  return schema;
}

function under(prefixes: string[], descriptions: Descriptions): Descriptions {
  return Object.fromEntries(
    prefixes.flatMap((prefix) => Object.entries(descriptions).map(([path, text]) => [`${prefix}.${path}`, text])),
  );
}

// Any key may come from `defaults`, so none is required.
const environment = z.strictObject(environmentSchema.in.shape).partial();
const image = z.strictObject(imageSchema.in.shape).partial();
const images = z.array(z.union([image, z.string()])).optional();
const release = environment.extend({
  ...RELEASE_KEYS,
  images,
  environments: z.record(z.string(), z.union([environment, z.boolean()])).optional(),
});
const project = projectSchema.extend({
  images,
  defaults: environment.extend({ image: image.optional() }).optional(),
  releases: z.record(z.string(), z.union([release, z.string(), z.null()])).optional(),
  environments: z.record(z.string(), environment),
});

const descriptions = {
  ...under(['images', 'defaults.image', 'releases.images'], IMAGE),
  ...under(['environments', 'defaults', 'releases', 'releases.environments'], ENVIRONMENT),
  ...PROJECT,
};

/** For editors and the reference, by file name. They come from the same definitions that ship checks with. */
export const SCHEMAS = {
  'ship.json': { title: 'ship.yaml', ...asWritten(project, descriptions), patternProperties: { '^x-': {} } },
  'pipeline.json': { title: 'A pipeline of ship', ...asWritten(pipelineSchema, PIPELINE) },
};
