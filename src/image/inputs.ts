import { resolve } from 'node:path';
import type { ImageConfig, Project } from '../config/project.js';
import type { Paths } from '../git/repositories.js';
import { holds } from '../system/paths.js';
import { copiedPaths } from './sources.js';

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
