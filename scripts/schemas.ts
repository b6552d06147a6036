import * as z from 'zod';
import { environmentSchema } from '../src/config/environment-schema.js';
import { imageSchema } from '../src/config/image-schema.js';
import { pipelineSchema } from '../src/config/pipeline-file.js';
import { projectSchema, RELEASE_KEYS } from '../src/config/project-schema.js';

const asWritten = (title: string, schema: z.ZodType) => ({
  title,
  ...z.toJSONSchema(schema, { io: 'input', target: 'draft-7' }),
});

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

/** For editors, by file name. They come from the same definitions that ship checks with. */
export const SCHEMAS = {
  'ship.json': { ...asWritten('ship.yaml', project), patternProperties: { '^x-': {} } },
  'pipeline.json': asWritten('A pipeline of ship', pipelineSchema),
};
