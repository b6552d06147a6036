import { posix } from 'node:path';
import * as z from 'zod';
import { type ImageConfig, isKeyService, type SbomSettings, type SignConfig } from './project.js';
import { command, exactlyOneOf, flag, map, oneOf, oneOrMore, text, word } from './shapes.js';

export const REPOSITORY = /^([\w.-]+(:\d+)?\/|\[[\da-f:]+\](:\d+)?\/)?[a-z0-9][a-z0-9._-]*(\/[a-z0-9][a-z0-9._-]*)*$/;
const TAG = /^\w[\w.-]{0,127}$/;
const TAG_REMEDY = 'Use letters, digits, dots, hyphens and underscores.';
const texts = z.record(z.string(), text);

const platforms = oneOrMore(
  text.pipe(z.string().regex(/^[a-z]+\/[a-z0-9]+(\/[\w.]+)?$/, 'Write it as linux/amd64 or linux/arm/v7.')),
).refine((all) => new Set(all).size === all.length, 'Name each platform once.');

const layers = map({
  base: word,
  copy: z.record(z.string(), word).default({}),
  ignore: oneOrMore(text.pipe(z.string().regex(/^!?\.?\/*[^!/]/, 'Write a pattern, such as "*.map".'))).default([]),
  dependencies: oneOrMore(
    text.pipe(z.string().regex(/^[^/*]+$/, "Write a folder's name, not a path or pattern.")),
  ).default(['node_modules', 'vendor', 'site-packages']),
  platforms: platforms.default([]),
  entrypoint: command.optional(),
  cmd: z.array(text).optional(),
  env: texts.default({}),
  workdir: word.optional(),
  user: word.optional(),
}).refine(({ copy, platforms }) => platforms.length > 0 || !Object.keys(copy).join().includes('{arch}'), {
  error: 'List the platforms that {arch} stands for, as in platforms: [linux/amd64, linux/arm64].',
});

const build = map({
  layers: layers.optional(),
  command: command.optional(),
  dockerfile: word.optional(),
  context: word.optional(),
  target: word.optional(),
  args: texts.optional(),
  secrets: texts.optional(),
  platforms: platforms.optional(),
  cacheFrom: oneOrMore(word).optional(),
  cacheTo: oneOrMore(word).optional(),
  program: oneOf('docker', 'podman', 'buildah').optional(),
})
  .refine((given) => !(given.layers || given.command) || Object.keys(given).length === 1, {
    error: 'Give one builder: layers, command, or dockerfile with its settings.',
  })
  .transform(({ layers, command, ...rest }): ImageConfig['build'] => {
    if (layers) return { builder: 'layers', ...layers };
    if (command) return { builder: 'command', command };
    const context = rest.context ?? '.';
    const defaults = { dockerfile: posix.join(context, 'Dockerfile'), context, args: {}, secrets: {}, platforms: [] };
    return { builder: 'dockerfile', ...defaults, cacheFrom: [], cacheTo: [], ...rest };
  });

const bump = z.union([
  flag.transform((on) => on && { digest: true }),
  map({ values: word.optional(), digest: flag.default(true) }),
]);

export const imageSchema = map({
  repository: text.pipe(
    z.string().regex(REPOSITORY, 'Write it in lower case and without a tag, as in registry.example.com/shop/api.'),
  ),
  name: text.pipe(z.string().regex(/^[\w.-]+$/, TAG_REMEDY)).optional(),
  match: oneOrMore(word).default([]),
  inputs: oneOrMore(word).optional(),
  tag: z
    .string('Put it in quotes, as in "{sha}".')
    .refine((tag) => TAG.test(tag.replaceAll('{sha}', '0'.repeat(12))), TAG_REMEDY)
    .default('{sha}'),
  aliases: oneOrMore(text.pipe(z.string().refine((tag) => TAG.test(tag.replaceAll('{env}', 'e')), TAG_REMEDY))).default(
    [],
  ),
  bump: bump.prefault(true),
  build: build.prefault({}),
}).transform((image) => ({ ...image, name: image.name ?? posix.basename(image.repository) }));

const scanner = oneOf('builtin', 'syft');

export const sbomSchema = z
  .union([
    scanner.transform((name): SbomSettings => ({ scanner: name, format: 'cyclonedx' })),
    z.literal(false),
    map({ scanner: scanner.optional(), format: oneOf('cyclonedx', 'spdx').default('cyclonedx'), file: word.optional() })
      .refine((given) => given.format !== 'spdx' || given.scanner !== 'builtin', 'For SPDX, write scanner: syft.')
      .transform((given): SbomSettings => ({ scanner: given.format === 'spdx' ? 'syft' : 'builtin', ...given })),
  ])
  .prefault('builtin');

export const signSchema = map({
  key: word.optional(),
  keyless: map({ identity: word, issuer: word }).optional(),
  args: z.array(text).optional(),
})
  .check(exactlyOneOf('key', 'keyless'))
  .refine(({ key, args }) => !args || !key || isKeyService(key), 'Leave args out: a key file is used without cosign.')
  .transform(({ key = '', keyless, args }): SignConfig => (keyless ? { keyless, args } : { key, args }))
  .optional();
