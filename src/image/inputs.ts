import { existsSync, realpathSync } from 'node:fs';
import { isAbsolute, relative, resolve, sep } from 'node:path';
import type { ImageConfig, Project } from '../config/project.js';
import type { Paths } from '../git/repositories.js';

/** The paths whose last change names the image. */
export function inputsOf(project: Project, image: ImageConfig, repositoryRoot: string): Paths {
  // Git knows the repository by its real path.
  const dir = existsSync(project.dir) ? realpathSync(project.dir) : project.dir;
  const real = (path: string) => resolve(dir, relative(project.dir, resolve(project.dir, path)));
  const { build } = image;
  const include = image.inputs?.map(real) ?? [repositoryRoot];
  const sources = [...include, ...sourcesOf(build).map(real)];
  return {
    include,
    // With `manifests: .`, leaving that folder out would freeze the tag while the code changes.
    exclude: project.manifestPaths.map(real).filter((path) => !sources.some((source) => holds(path, source))),
    always: [project.file, ...(build.builder === 'dockerfile' ? [build.dockerfile] : [])].map(real),
  };
}

/** Whether `path` is `folder` or lies in it. */
export function holds(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== '..' && !isAbsolute(way);
}

function sourcesOf(build: ImageConfig['build']): string[] {
  if (build.builder === 'layers') return Object.keys(build.copy);
  return [build.builder === 'dockerfile' ? build.context : '.'];
}
