import type { Finding } from '../lint/finding.js';
import type { Result } from '../operations/result.js';
import type { Failure } from '../system/errors.js';
import { count, short } from '../system/quantities.js';

/** The verdict, in one sentence. */
export function headline(result: Result): string {
  const { environment = '', release, source, commit, changes, failure, steps } = result;
  const what = source ? short(source) : 'this commit';
  const where = failure?.step ? ` in ${failure.step}${failure.stage ? `, at the stage "${failure.stage}"` : ''}` : '';
  const numbered = release ? `release ${release}` : 'the release';
  const verb = failure?.reason === 'Interrupted' ? 'Interrupted' : 'Failed';
  // Without a commit to name, as in the undo of a first release, the one step that ran says it all.
  const only = !source && steps.slice(1).every(({ status }) => status === 'skipped') && steps[0]?.summary;
  switch (result.outcome) {
    case 'deployed':
      return `Deployed ${what} to ${environment}${release ? ` as release ${release}` : ''}.`;
    case 'unchanged':
      return `Unchanged: ${environment} already has ${what}${release ? ` (release ${release})` : ''}.`;
    case 'planned':
      if (only) return `Planned for ${environment}: ${only}. Nothing was written.`;
      return `Planned ${what} for ${environment}: ${changes.length > 0 ? count(changes.length, 'change') : 'no change'} to the cluster. Nothing was written.`;
    case 'committed':
      if (result.pullRequest) return `A pull request is open: merging it takes ${what} to ${environment}.`;
      return `Committed ${short(commit ?? '')} for ${environment}. No rollout was followed.`;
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

/** As `deploy/api.yaml:12: Deployment/api: …`. */
export function located({ file, line, object, message }: Failure | Finding): string {
  const place = file && `${file}${line ? `:${line}` : ''}`;
  return [place, object && !message.includes(object) ? object : undefined, message].filter(Boolean).join(': ');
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
