import type { Finding } from '../lint/finding.js';
import type { Names, Outcome, Result } from '../operations/result.js';
import { stepOfRelease } from '../operations/result.js';
import type { Failure } from '../system/errors.js';
import { count, short, someOf } from '../system/quantities.js';

/** The verdict, in one sentence. */
export function headline(result: Result): string {
  if (isSeveral(result)) return jointHeadline(result);
  const { environment = '', release, source, commit, changes, failure, steps } = result;
  const what = source ? short(source) : 'this commit';
  const where = failure?.step ? ` in ${failure.step}${failure.stage ? `, at the stage "${failure.stage}"` : ''}` : '';
  const numbered = release ? `release ${release}` : 'the release';
  const verb = failure?.reason === 'Interrupted' ? 'Interrupted' : 'Failed';
  // Without a commit to name, as in the undo of a first release, the one step that ran says it all.
  const only = !source && steps.slice(1).every(({ status }) => status === 'skipped') && steps[0]?.summary;
  switch (result.outcome) {
    case 'deployed':
      if (result.restores)
        return `Rolled back ${environment} to release ${result.restores} (${what})${release ? `, as release ${release}` : ''}.`;
      return `Deployed ${what} to ${environment}${release ? ` as release ${release}` : ''}.`;
    case 'unchanged':
      if (result.recovered) return `Rolled back what an earlier run had left: ${environment} has ${what} again.`;
      return `Unchanged: ${environment} already has ${what}${release ? ` (release ${release})` : ''}.`;
    case 'planned':
      if (only) return `Planned for ${environment}: ${only}. Nothing was written.`;
      return `Planned ${what} for ${environment}: ${changes.length > 0 ? count(changes.length, 'change') : 'no change'} to the cluster. Nothing was written.`;
    case 'committed':
      if (result.pullRequest) return `A pull request is open: merging it takes ${what} to ${environment}.`;
      return `Committed ${short(commit ?? '')} for ${environment}. No rollout was followed.`;
    case 'skipped':
      return 'Never started.';
    case 'superseded':
      return `Superseded: ${steps.findLast(({ status, summary }) => status === 'skipped' && summary?.includes(what))?.summary ?? `${environment} has a newer commit`}.`;
    case 'done':
      return `Done: ${only || steps.flatMap(({ name, status }) => (status === 'done' ? [name] : [])).join(', ')}.`;
    case 'failed':
      if (result.final)
        return `${headline({ ...result, outcome: result.final, final: undefined })} That stands, but afterwards the run failed${where}.`;
      return `${verb}${where}.`;
    case 'undone':
      return `${verb}${where}; ${numbered} was undone.`;
    case 'stuck':
      return `${verb}${where}; ${numbered} was NOT undone.`;
  }
}

export const isSeveral = ({ releases = [] }: { releases?: unknown[] }) => releases.length > 1;

export const labelFrom = ({ name, cluster }: { name?: string; cluster?: string }) =>
  [name, cluster].filter(Boolean).join(' in ');

function jointHeadline({ releases = [], ...result }: Result): string {
  const { outcome, environment, source, failure } = result;
  const what = source ? short(source) : 'this commit';
  const having = (wanted: Outcome) => releases.filter((one) => one.outcome === wanted);
  const share = (some: unknown[]) => `${some.length} of ${count(releases.length, 'release')}`;
  if (failure) {
    const { release: name, cluster, step, stage, reason } = failure;
    const where = step ? ` in ${step}${stage ? `, at the stage "${stage}"` : ''}` : '';
    const stay = releases.filter((one) => one.outcome === 'stuck' || (one.final ?? one.outcome) === 'deployed');
    const fate =
      stay.length > 0
        ? `${share(stay)} ${stay.length > 1 ? 'were' : 'was'} NOT undone`
        : outcome === 'undone'
          ? 'all that changed was undone'
          : 'nothing was deployed';
    return `${labelFrom({ name, cluster })} ${reason === 'Interrupted' ? 'was interrupted' : 'failed'}${where}; ${fate}.`;
  }
  const superseded = having('superseded').find(({ steps }) => steps.some(({ summary }) => summary?.includes(what)));
  if (outcome === 'superseded' && superseded) return `${labelFrom(superseded)}: ${headline(superseded)}`;
  if (outcome === 'planned')
    return `Planned ${what} for ${environment}: ${share(releases.filter(({ changes }) => changes.length > 0))} would change. Nothing was written.`;
  if (outcome === 'done') return `Done for ${share(having('done'))}.`;
  if (outcome !== 'deployed') return headline({ ...result, steps: [] });
  const deployed = having('deployed');
  return `${deployed.some(({ restores }) => restores) ? `Rolled back ${environment}` : `Deployed ${what} to ${environment}`}: ${share(deployed)} changed.`;
}

/** What became of each release, with those that are unchanged in one line. */
export function releaseLines({
  releases = [],
}: {
  releases?: (Names & Parameters<typeof stepOfRelease>[0])[];
}): string[] {
  if (releases.length < 2) return [];
  const isQuiet = ({ outcome, changes }: (typeof releases)[number]) =>
    outcome === 'unchanged' || (outcome === 'planned' && changes?.length === 0);
  const quiet = releases.filter(isQuiet).map(labelFrom);
  return [
    ...releases.filter((one) => !isQuiet(one)).map((one) => `${labelFrom(one)}: ${stepOfRelease(one).summary}`),
    ...(quiet.length > 0 ? [`unchanged: ${someOf(quiet, 8)}`] : []),
  ];
}

/** As `deploy/api.yaml:12: Deployment/api: …`. */
export function located({ file, line, object, message, ...more }: Failure | Finding): string {
  const release = 'release' in more && labelFrom({ name: more.release, cluster: more.cluster });
  const place = file && `${file}${line ? `:${line}` : ''}`;
  return [release, place, object && !message.includes(object) ? object : undefined, message].filter(Boolean).join(': ');
}

export function findingText(finding: Finding): string {
  const text = `${located(finding).replace(/\.$/, '')} (${finding.rule}).`;
  return finding.remedy ? `${text} ${finding.remedy}` : text;
}

/** The findings besides the one that is shown as the failure. */
export function otherFindings({ findings, failure }: Result): Finding[] {
  return findings.filter(
    ({ severity, object, message }) =>
      severity !== 'note' && (object !== failure?.object || message !== failure.message),
  );
}
