import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { readConfigDocument } from '../config/document.js';
import type { Project, Severity } from '../config/project.js';
import { fullRepository, splitReference } from '../image/image.js';
import type { ClusterReader } from '../kubernetes/cluster.js';
import { nameOf } from '../kubernetes/objects/object.js';
import type { Manifest } from '../manifests/manifest.js';
import type { Call } from '../system/logger.js';
import { memoize } from '../system/once.js';
import { decode } from '../system/text.js';
import type { Finding } from './finding.js';
import { fieldFinder } from './lines.js';
import { RULES } from './rules/list.js';
import { type LintInput, Release } from './rules/rule.js';
import { remedyForRule, waiversOf } from './rules/waivers.js';

export type Inspection = LintInput &
  Call & {
    /** Where the manifests' files are named from. */
    dir: string;
    severities?: Project['lint'];
    /** Without it, the rules go by the manifests alone. */
    cluster?: ClusterReader;
    notes?: boolean;
    /** Past this many findings, a warning has its object's line: finding the field means parsing the object again. */
    mostLocated?: number;
  };

export const SEVERITIES: readonly Severity[] = ['error', 'warning', 'note'];

/** Runs the rules. Errors come first; within a severity, findings are in the order of the manifests. */
export async function inspect(manifests: readonly Manifest[], inspection: Inspection): Promise<Finding[]> {
  const { severities = {}, cluster, notes, mostLocated = Infinity, signal } = inspection;
  const release = new Release(manifests, inspection, textReader(inspection.dir));
  const rules = RULES.filter(({ name, severity }) => {
    const set = severities[name] ?? severity;
    return set !== 'off' && (notes || set !== 'note');
  });
  if (cluster) {
    const questions = rules.flatMap((rule) => [...(rule.asks?.(release) ?? [])]);
    await Promise.all([
      release.answers.ask(cluster, questions, { signal }),
      release.answers.askServed(cluster, release.objects, { signal }),
    ]);
    release.online = true;
  }

  const places = new Map(manifests.map((manifest, index) => [manifest.object, { manifest, index }]));
  const found = rules.flatMap((rule) =>
    [...rule.check(release)].flatMap((problem) => {
      const place = places.get(problem.at.object);
      // A note is a doubt, which no setting makes sure.
      const severity =
        problem.severity === 'note' ? 'note' : (severities[rule.name] ?? problem.severity ?? rule.severity);
      if (!place || severity === 'off' || (severity === 'note' && !notes)) return [];
      // What SOPS has encrypted cannot be judged.
      if (problem.at.text?.startsWith('ENC[')) return [];
      return waiversOf(problem.at.object).includes(rule.name) ? [] : { rule, problem, severity, place };
    }),
  );
  const lineOf = fieldFinder(release.textOf);
  return found
    .sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) || a.place.index - b.place.index)
    .map(({ rule, problem: { at, message, remedy }, severity, place: { manifest } }, index) => ({
      rule: rule.name,
      severity,
      object: nameOf(manifest.object),
      message,
      remedy,
      file: manifest.file,
      line: index < mostLocated || severity === 'error' ? lineOf(manifest, at.path) : manifest.line,
    }));
}

function textReader(dir: string): (file: string) => string {
  return memoize((file) => {
    try {
      return decode(readFileSync(resolve(dir, file)), file);
    } catch {
      // It is in an archive, or in another repository.
      return '';
    }
  });
}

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
