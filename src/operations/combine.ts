import { labelOf, namesOf, type Project } from '../config/project.js';
import { referenceOf } from '../image/image.js';
import type { StepReport } from '../pipeline/events.js';
import { distinct, groupBy } from '../system/data.js';
import type { Failure } from '../system/errors.js';
import { OTHER_FAILED, type Result, stepOfRelease } from './result.js';

const WORST_FIRST = [
  'stuck',
  'undone',
  'failed',
  'deployed',
  'restarted',
  'destroyed',
  'committed',
  'done',
  'superseded',
  'planned',
  'unchanged',
  'skipped',
];

/** How one release ended. `error` is what its failure came from. */
export type Part<Ended> = { project: Project; result: Ended; error?: unknown };

/** The worst outcome, the failure that began it, and each release's own document. */
export function worstOf<Ended extends { outcome: string; failure?: Failure }>(parts: readonly Part<Ended>[]) {
  const rank = ({ result }: Part<Ended>) => WORST_FIRST.indexOf(result.outcome);
  const sorted = parts.toSorted((a, b) => rank(a) - rank(b));
  const failed = sorted.filter(({ result }) => result.failure);
  const cause = failed.find(({ result }) => result.failure?.reason !== OTHER_FAILED) ?? failed[0];
  return {
    outcome: (sorted[0] as Part<Ended>).result.outcome as Ended['outcome'],
    failure: cause?.result.failure && about(cause.project, cause.result.failure),
    releases: parts.map(({ project, result }) => ({ ...namesOf(project), ...result })),
    cause,
  };
}

const about = (project: Project, failure: Failure): Failure => ({
  release: namesOf(project).name,
  cluster: project.environment.cluster,
  ...failure,
});

/** The result of the whole run. Without `releases` or `clusters` in `ship.yaml`, that of its one release. */
export function combine(parts: readonly Part<Result>[]): { result: Result; error?: unknown } {
  const [{ project, result: first, error }] = parts as [Part<Result>];
  if (!project.entry) return { result: first, error };
  const { cause, ...worst } = worstOf(parts);
  if (parts.length === 1) return { result: { ...first, ...worst }, error };

  const results = parts.map(({ result }) => result);
  const acting = results.filter(({ outcome }) => outcome !== 'unchanged' && outcome !== 'skipped');
  const done = parts.flatMap(
    (part) => part.result.undo?.done.map((text) => ({ text, label: labelOf(part.project) })) ?? [],
  );
  const left = parts.flatMap((part) => part.result.undo?.left.map((one) => about(part.project, one)) ?? []);
  // The revert is one for all.
  const told = [...groupBy(done, ({ text }) => (text.startsWith('reverted') ? text : Symbol()))].map(
    ([, [one, other]]) => (other ? other.text : `${one?.label}: ${one?.text}`),
  );
  const result: Result = {
    ...worst,
    final:
      worst.outcome === 'failed'
        ? results.map((one) => one.final ?? one.outcome).find((one) => one === 'deployed')
        : undefined,
    environment: first.environment,
    recovered: results.some(({ recovered }) => recovered) || undefined,
    source: [...acting, ...results].find(({ source }) => source)?.source,
    commit: acting.find(({ commit }) => commit)?.commit,
    images: distinct(
      results.flatMap(({ images }) => images),
      referenceOf,
    ),
    ...(acting.some(({ commits }) => commits) && {
      commits: distinct(acting.flatMap(({ commits = [] }) => commits)),
      packages: distinct(acting.flatMap(({ packages = [] }) => packages)),
    }),
    steps: parts.map(stepOf),
    urls: [...new Set(results.flatMap(({ urls }) => urls))],
    changes: acting.flatMap(({ changes }) => changes),
    findings: distinct(results.flatMap(({ findings }) => findings)),
    undo: told.length + left.length > 0 ? { done: told, left, stillInGit: cause?.result.undo?.stillInGit } : undefined,
  };
  return { result, error: cause?.error };
}

/** For a dry run, with what each of its own steps would do. */
function stepOf({ project, result }: Part<Result>): StepReport {
  const planned =
    result.changes.length > 0 && !result.preview ? result.steps.filter(({ status }) => status === 'planned') : [];
  return {
    name: labelOf(project),
    ...stepOfRelease(result),
    ms: result.steps.reduce((sum, { ms }) => sum + ms, 0),
    details:
      planned
        .flatMap(({ name, summary, details = [] }) => [`${name}: ${summary ?? 'planned'}`, details].flat())
        .join('\n') || undefined,
  };
}
