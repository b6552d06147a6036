import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { ImageConfig, LayersBuild, Project } from '../config/project.js';
import { resolveLinks } from '../git/pathspecs.js';
import type { Paths } from '../git/repositories.js';
import { contentHash } from '../system/data.js';
import { ShipError, UsageError } from '../system/errors.js';
import { holds } from '../system/paths.js';
import { parsePlatform } from './platforms.js';
import { parseReference } from './registry/address.js';
import { isTag } from './registry/formats.js';

/** The paths whose last change names the image. */
export function inputsOf(project: Project, image: ImageConfig, repositoryRoot: string): Paths {
  const absolute = (path: string) => resolve(project.dir, path);
  const { build } = image;
  const include = image.inputs?.map(absolute) ?? [repositoryRoot];
  const sources = [...include, ...sourcesOf(build).map(absolute)];
  return {
    include,
    // With `manifests: .`, leaving that folder out would freeze the tag while the code changes.
    exclude: project.manifestPaths.filter((path) => !sources.some((source) => holds(path, source))),
    always: [project.file, ...(build.builder === 'dockerfile' ? [build.dockerfile] : [])].map(absolute),
  };
}

function sourcesOf(build: ImageConfig['build']): string[] {
  if (build.builder === 'layers') return copiedPaths(build);
  return [build.builder === 'dockerfile' ? build.context : '.'];
}

/** A `tag` without `{sha}`. The image is built under that and its commit, which later tells what the version stands for. */
export const versionOf = ({ tag }: Pick<ImageConfig, 'tag'>) => (tag.includes('{sha}') ? undefined : tag);

/** Whatever goes into the image without being in commit `sha` adds a hash, so that a tag stands for one content. */
export function tagOf(
  image: Pick<ImageConfig, 'name' | 'tag' | 'buildVariables'>,
  sha: string,
  dirty?: string,
): string {
  const tag = [
    (versionOf(image) ? `${image.tag}-{sha}` : image.tag).replaceAll('{sha}', sha.slice(0, 12)),
    ...(Object.keys(image.buildVariables).length ? [contentHash(image.buildVariables).slice(0, 8)] : []),
    ...(dirty ? ['dirty', dirty.slice(0, 8)] : []),
  ].join('-');
  if (isTag(tag)) return tag;
  throw new UsageError({
    reason: 'InvalidTag',
    message: `The tag of image ${image.name} would be ${JSON.stringify(tag)}, which no registry takes`,
    remedy: 'Change its `tag` to give at most 128 letters, digits, "_", "." and "-", with no "." or "-" first.',
  });
}

/** Fails where something that the build reads is not there. */
export function checkSources(project: Project, { name, build }: ImageConfig): void {
  const need = (path: string, what: string, remedy: string) => {
    if (existsSync(resolve(project.dir, path))) return;
    const message = `Image ${name} needs ${what} ${path}, which does not exist`;
    throw new ShipError({ reason: 'BuildSourceMissing', message, remedy, file: project.file });
  };
  if (build.builder === 'dockerfile') {
    need(build.dockerfile, 'the file', 'Add it, name another in `build.dockerfile`, or use `build.layers`.');
    need(build.context, 'the folder', 'Correct `build.context`; it is relative to ship.yaml.');
  }
  if (build.builder === 'layers') {
    if (build.base !== 'scratch') parseReference(build.base);
    for (const source of copiedPaths(build))
      need(source, 'the path', 'Make it before ship runs, or correct `copy`; it is relative to ship.yaml.');
  }
}

/** The `copy` entries, with `{arch}` filled in. */
export function copiesFor({ copy }: LayersBuild, platform?: { architecture: string }): [string, string][] {
  return Object.entries(copy).map(([source, to]) => [source.replaceAll('{arch}', platform?.architecture ?? ''), to]);
}

/** What is copied for any of the platforms. */
export function copiedPaths(build: LayersBuild): string[] {
  const copies = build.platforms.flatMap((platform) => copiesFor(build, parsePlatform(platform)));
  return build.platforms.length > 0 ? [...new Set(copies.map(([source]) => source))] : Object.keys(build.copy);
}

/** Those of `sources` that are `link`, or lie behind it. */
export function sourcesBehind(link: string, dir: string, sources: string[]): string[] {
  return sources.map((source) => resolve(resolveLinks(dir), source)).filter((source) => holds(link, source));
}
