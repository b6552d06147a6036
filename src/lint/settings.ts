import { readConfigDocument } from '../config/document.js';
import type { Project } from '../config/project.js';
import { fullRepository, splitReference } from '../image/image.js';
import { RULES } from './rules/list.js';
import { remedyForRule } from './rules/waivers.js';

/** What `ship.yaml` says to the rules. Refuses a severity for a rule that there is not. */
export async function lintSettings({ file, lint, images }: Pick<Project, 'file' | 'lint' | 'images'>) {
  const known = RULES.map(({ name }) => name);
  const unknown = Object.keys(lint).find((name) => !known.includes(name));
  if (unknown !== undefined) {
    const document = await readConfigDocument(file, 'Put it back, and run again.');
    throw document.error(['lint', unknown], `there is no lint rule "${unknown}"`, remedyForRule(unknown, known));
  }
  const repositoryOf = (reference: string) => fullRepository(splitReference(reference).repository);
  const bumped = new Set(
    images.flatMap(({ bump, repository, match }) => (bump ? [repository, ...match] : [])).map(repositoryOf),
  );
  return { severities: lint, setsImage: (reference: string) => bumped.has(repositoryOf(reference)) };
}
