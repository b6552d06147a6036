import { readFileSync } from 'node:fs';
import { type ImageEntries, readImageEntries } from '../config/image-entry.js';
import type { ImageConfig, Project } from '../config/project.js';
import { pathFromRoot, resolveLinks } from '../git/pathspecs.js';
import type { SourceRepository } from '../git/repositories.js';
import { memoizeWeakly } from '../system/once.js';
import { holds } from '../system/paths.js';
import { builderOf } from './build/builders.js';
import { inputsOf } from './inputs.js';

/**
 * `sha` is the commit that an image is tagged with. `later` are those since that changed only other parts of ship.yaml,
 * newest first: an earlier ship tagged the same content with them. Not `exact` where a shallow clone hides `sha`.
 */
export type ImageCommits = { sha: string; later: string[]; exact: boolean };

// Each version of ship.yaml is parsed once, for all its images.
const parsed = memoizeWeakly(readImageEntries);

async function entriesIn(blob: string, source: SourceRepository): Promise<ImageEntries> {
  return parsed(await source.blob(blob));
}

export async function commitsOf(project: Project, image: ImageConfig, source: SourceRepository): Promise<ImageCommits> {
  const inputs = inputsOf(project, image, source.root);
  const isSame = async (before: string, after: string) =>
    !(await holdsProjectFile(project, image, source)) &&
    isSameEntry(image, await entriesIn(before, source), await entriesIn(after, source));
  const { versions, exact } = await source.sameContent(inputs, project.file, isSame);
  const later = versions
    .slice(0, -1)
    .map(async ({ sha, blob }) => (blob && (await entriesIn(blob, source)).isFirstFormat ? [sha] : []));
  const sha = versions.at(-1)?.sha ?? (await source.state()).commit;
  return { sha, later: (await Promise.all(later)).flat(), exact };
}

/** `modified`, which are paths from the root, without a ship.yaml whose edits leave the image as it is. */
export async function withoutOtherSettings(
  modified: string[],
  project: Project,
  image: ImageConfig,
  source: SourceRepository,
): Promise<string[]> {
  const file = pathFromRoot(source.root, project.file);
  if (!file || !modified.includes(file) || (await holdsProjectFile(project, image, source))) return modified;
  const committed = await entriesIn(`${(await source.state()).head}:${file}`, source);
  const same = isSameEntry(image, committed, readImageEntries(readFileSync(project.file)));
  return modified.filter((path) => !same || path !== file);
}

function isSameEntry(image: ImageConfig, before: ImageEntries, after: ImageEntries): boolean {
  const hash = after.hashOf(image);
  return hash !== undefined && hash === before.hashOf(image);
}

/** Whether ship.yaml itself goes into the image. Of a Dockerfile or a command, `inputs` has the last word. */
async function holdsProjectFile(project: Project, image: ImageConfig, { root }: SourceRepository): Promise<boolean> {
  const file = resolveLinks(project.file);
  const isInput = inputsOf(project, image, root).include.some((input) => holds(resolveLinks(input), file));
  return (isInput || image.build.builder === 'layers') && (await (await builderOf(image)).reads(project)).takes(file);
}
