import { isAbsolute, relative, resolve, sep } from 'node:path';
import type { ImageConfig, Project } from '../config/project.js';
import type { Paths } from '../git/repositories.js';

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

/** Whether `path` is `folder` or lies in it. */
function holds(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== '..' && !isAbsolute(way);
}

function sourcesOf(build: ImageConfig['build']): string[] {
  if (build.builder === 'layers') return Object.keys(build.copy);
  return [build.builder === 'dockerfile' ? build.context : '.'];
}
