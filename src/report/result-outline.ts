import { referenceOf } from '../image/image.js';
import type { Result } from '../operations/result.js';
import type { Failure } from '../system/errors.js';
import { short } from '../system/sha.js';
import { type Item, itemsOf, type Outline } from './outline.js';
import { previewOutline } from './preview-outline.js';
import { safeLog } from './safe-text.js';
import { findingText, headline, located, otherFindings } from './wording.js';

export function outlineOf(result: Result): Outline {
  if (result.preview) return previewOutline(result, result.preview);
  const { failure, undo, steps, images, changes, urls, pullRequest } = result;
  const remedies = [failure, ...(undo?.left ?? [])].flatMap((one) => one?.remedy ?? []);
  return {
    verdict: headline(result),
    bad: failure !== undefined,
    lead: [],
    links: failure ? [] : [...(pullRequest ? [pullRequest] : []), ...urls],
    sections: [
      { title: 'Cause', items: failure ? [failureItem(failure)] : [] },
      { title: 'Undone', items: itemsOf(undo?.done) },
      { title: 'Not undone', items: undo?.left.map(failureItem) ?? [] },
      {
        title: 'Still in Git, since the last good release',
        items: itemsOf(undo?.stillInGit?.map(({ sha, subject }) => `${short(sha)} ${subject}`)),
      },
      { title: 'What to do', items: itemsOf([...new Set(remedies)]) },
      {
        title: 'Images',
        items: itemsOf(images.map((image) => `${referenceOf(image)}${image.digest ? '' : ' is not built yet'}`)),
      },
      { title: 'Changes', items: itemsOf(changes.map((change) => `${change.action} ${change.kind}/${change.name}`)) },
      {
        title: 'Findings',
        folded: !failure,
        items: itemsOf(otherFindings(result).map((finding) => `${finding.severity}: ${findingText(finding)}`)),
      },
      { title: 'Warnings', folded: true, items: itemsOf(result.warnings) },
      {
        title: 'Steps',
        folded: true,
        items: steps.map(({ name, status, summary, details = '' }) => ({
          text: `${name}: ${summary ?? (status === 'skipped' ? 'not reached' : status)}`,
          block: { language: 'diff', text: details },
        })),
      },
    ],
  };
}

function failureItem(failure: Failure): Item {
  const logs = safeLog((failure.logs ?? []).join('\n'));
  return { text: `${failure.reason}: ${located(failure)}`, block: { language: 'text', text: logs } };
}
