import type { ReleaseName, ShipCommit } from './repositories.js';

const HEADS = 'refs/heads/';

/** The branch in a full ref name; undefined for a tag or a detached `HEAD`. */
export function branchOf(ref: string | undefined): string | undefined {
  return ref?.startsWith(HEADS) ? ref.slice(HEADS.length) : undefined;
}

/** By the rules of `git check-ref-format --branch`. */
export function isBranchName(name: string): boolean {
  return !/^$|^HEAD$|^[-/]|[\p{Cc} ~^:?*[\\]|\.\.|@\{|\/\/|(^|\/)\.|\.lock(\/|$)|[./]$/u.test(name);
}

/** The branch of a release's pull request, or of its revert's. Any name gives a valid branch, and no two the same. */
export function proposalBranch({ release, environment, reverts }: ReleaseName & Pick<ShipCommit, 'reverts'>): string {
  const part = (name: string) => name.replace(/[^A-Za-z0-9-]/gu, (mark) => `_${Buffer.from(mark).toString('hex')}`);
  return `ship/${part(release)}/${part(environment)}${reverts ? '.revert' : ''}`;
}

/** The branch that a CI job runs for. For a pull request that is its source, never its target. */
export function ciBranch(env: Record<string, string | undefined>): string | undefined {
  if (env.BUILDKITE_TAG || env.TAG_NAME) return undefined;
  return [
    env.GITHUB_HEAD_REF,
    branchOf(env.GITHUB_REF),
    env.CI_MERGE_REQUEST_SOURCE_BRANCH_NAME,
    env.CI_COMMIT_SOURCE_BRANCH,
    env.CI_COMMIT_BRANCH,
    env.BITBUCKET_BRANCH,
    env.BUILDKITE_BRANCH,
    env.CIRCLE_BRANCH,
    branchOf(env.BUILD_SOURCEBRANCH),
    env.CHANGE_BRANCH,
    env.BRANCH_NAME,
    env.GIT_BRANCH?.replace(/^(refs\/remotes\/)?origin\//, ''),
  ].find((name) => name && isBranchName(name));
}
