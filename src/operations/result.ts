import type { CommitSummary } from '../git/repositories.js';
import type { Image } from '../image/image.js';
import type { Finding } from '../lint/finding.js';
import type { StepReport } from '../pipeline/events.js';
import type { Failure } from '../system/errors.js';
import { count } from '../system/quantities.js';
import type { Comparison } from './compare.js';
import type { Preview } from './preview-result.js';

export type Outcome =
  | 'deployed'
  | 'unchanged'
  | 'planned'
  | 'committed'
  | 'superseded'
  /** The steps ran, and none of them follows a rollout. */
  | 'done'
  /** One of several releases, which was never started. */
  | 'skipped'
  | 'failed'
  | 'undone'
  | 'stuck';

export type UndoReport = {
  done: string[];
  /** What could not be undone, or why nothing was. */
  left: Failure[];
  /** The user's commits since the last good release. */
  stillInGit?: CommitSummary[];
};

/** How a run ended: the document of `--output json`. */
export type Result = {
  outcome: Outcome;
  /** Where something failed after the release was final: the outcome that stands all the same. */
  final?: Outcome;
  environment?: string;
  /** Its number in the history. */
  release?: number;
  /** From `ship undo`: the number of the release that it goes back to. */
  restores?: number;
  /** What a failed or killed run had left was rolled back first. */
  recovered?: true;
  /** The user's commit. */
  source?: string;
  /** The commit that ship made. */
  commit?: string;
  /** The address of the pull request that holds that commit. */
  pullRequest?: string;
  images: Image[];
  /** Where `notify` is set: what differs from the release before. */
  commits?: Comparison['commits'];
  packages?: Comparison['packages'];
  steps: StepReport[];
  urls: string[];
  changes: { action: 'create' | 'update' | 'delete'; kind: string; namespace?: string; name: string }[];
  findings: Finding[];
  warnings?: string[];
  failure?: Failure;
  undo?: UndoReport;
  /** From `ship preview`. */
  preview?: Preview;
  /** Where `ship.yaml` has releases or clusters: each release in each cluster. */
  releases?: (Result & Names)[];
};

export type Names = { name: string; cluster?: string };

/** The reason of a release that was stopped for another's failure. */
export const OTHER_FAILED = 'OtherReleaseFailed';

/** For a run that failed before its first step. */
export function failedResult(failure: Failure, environment?: string): Result {
  return { outcome: 'failed', environment, images: [], steps: [], urls: [], changes: [], findings: [], failure };
}

type Ended = Pick<Result, 'release' | 'restores' | 'failure' | 'final'> & {
  outcome: Outcome | 'restarted' | 'destroyed';
  changes?: unknown[];
};

/** What became of one release among several, in a few words. */
export function stepOfRelease({ outcome, release, restores, failure, final, changes = [] }: Ended) {
  const isOwn = failure && failure.reason !== OTHER_FAILED;
  const failed = isOwn ? `failed${failure.step ? ` in ${failure.step}` : ''}` : '';
  const words: Partial<Record<Ended['outcome'], string>> = {
    deployed: restores ? `back to release ${restores}` : `deployed${release ? ` as release ${release}` : ''}`,
    planned: changes.length > 0 ? count(changes.length, 'change') : 'no change',
    skipped: 'never started',
    failed: final ? `${final} and kept, then ${failed}` : failed,
    undone: `${failed && `${failed}, and `}undone`,
    stuck: `${failed && `${failed}, and `}kept`,
  };
  const isIdle = ['skipped', 'unchanged', 'superseded'].includes(outcome);
  const status: StepReport['status'] =
    isOwn || outcome === 'stuck'
      ? 'failed'
      : isIdle
        ? 'skipped'
        : outcome === 'undone' || outcome === 'planned'
          ? outcome
          : 'done';
  return { status, summary: words[outcome] ?? outcome };
}
