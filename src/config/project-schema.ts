import * as z from 'zod';
import { environmentSchema } from './environment-schema.js';
import { sbomSchema, signSchema } from './image-schema.js';
import { dnsName, map, oneOf, oneOrMore, word } from './shapes.js';

export const MOST_RELEASES = 200;
export const MOST_CLUSTERS = 50;

// These are checked once their layers are merged.
const unchecked = z.record(z.string(), z.unknown());
const environmentKeys = Object.fromEntries(
  Object.keys(environmentSchema.in.shape).map((key) => [key, z.unknown().optional()]),
);

export const defaultsSchema = map({ ...environmentKeys, image: unchecked.optional() });

/** What a release has besides the keys of an environment. */
export const RELEASE_KEYS = {
  project: word.optional(),
  needs: oneOrMore(word).default([]),
  images: z.array(z.unknown()).optional(),
  environments: z.record(z.string(), z.union([z.boolean(), unchecked])).default({}),
};

export const releaseSchema = z.union([
  word.transform((project) => ({ project, needs: [] as string[], images: undefined, environments: {} })),
  map({ ...environmentKeys, ...RELEASE_KEYS }),
]);

export const projectSchema = map({
  name: dnsName,
  images: z.array(z.unknown()).default([]),
  sbom: sbomSchema,
  sign: signSchema,
  lint: z
    .record(
      z.string(),
      z.union([oneOf('error', 'warning', 'note', 'off'), z.literal(false).transform(() => 'off' as const)]),
    )
    .default({}),
  insecureRegistries: oneOrMore(word).default([]),
  defaults: unchecked.optional(),
  releases: unchecked.optional(),
  environments: unchecked,
});
