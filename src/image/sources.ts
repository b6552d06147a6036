import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { ImageConfig, LayersBuild, Project } from '../config/project.js';
import { resolveLinks } from '../git/pathspecs.js';
import { ShipError } from '../system/errors.js';
import { holds } from '../system/paths.js';
import { parsePlatform } from './platforms.js';
import { parseReference } from './registry/address.js';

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
