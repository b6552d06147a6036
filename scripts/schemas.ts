import * as z from 'zod';
import { environmentSchema } from '../src/config/environment-schema.js';
import { projectSchema } from '../src/config/load.js';
import { pipelineSchema } from '../src/config/pipeline-file.js';

const asWritten = (title: string, schema: z.ZodType) => ({
  title,
  ...z.toJSONSchema(schema, { io: 'input', target: 'draft-7' }),
});

/** For editors, by file name. They come from the same definitions that ship checks with. */
export const SCHEMAS = {
  'ship.json': asWritten('ship.yaml', projectSchema.extend({ environments: z.record(z.string(), environmentSchema) })),
  'pipeline.json': asWritten('A pipeline of ship', pipelineSchema),
};
