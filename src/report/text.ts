import { referenceOf } from '../image/image.js';
import type { Result } from '../operations/result.js';
import type { Failure } from '../system/errors.js';
import { short } from '../system/quantities.js';
import { previewOf } from './joint-preview.js';
import { type Colors, colorDiff, paragraphs, wrapped } from './layout.js';
import { outlineText } from './outline.js';
import { indent, safe, safeLog } from './safe-text.js';
import { headline, isSeveral, located, otherFindings, releaseLines } from './wording.js';

const MOST_FINDINGS = 10;

const logsOf = ({ logs }: Failure) => (logs?.length ? indent(safeLog(logs.join('\n')), '| ') : undefined);

/** A failure that came before any step. */
export function errorText(failure: Failure, colors: Colors, columns?: number): string {
  const logs = logsOf(failure);
  const lines = [
    wrapped(`error: ${located(failure)}`, columns).replace('error:', colors.red),
    logs && indent(logs),
    failure.remedy && wrapped(indent(failure.remedy), columns),
  ];
  return `${lines.filter(Boolean).join('\n')}\n`;
}

/** The last screen. `columns` is the terminal's width, where there is one. */
export function resultText(result: Result, colors: Colors, columns?: number): string {
  // At a terminal the warnings stand just above.
  const outline = previewOf(columns ? { ...result, warnings: [] } : result);
  if (outline) return outlineText(outline, colors, columns);
  const { failure, undo, steps, outcome, pullRequest } = result;
  const sentence = (text: string) => wrapped(indent(text), columns);
  const section = (title: string, lines: (string | undefined)[] = [], show = sentence) => {
    const body = lines.filter(Boolean).join('\n');
    return body && `${colors.bold(wrapped(title, columns))}\n${show(body)}`;
  };
  const paint = failure ? colors.red : colors.green;
  // Whoever goes back has no use for advice on the old manifests.
  const isUndo = outcome !== 'planned' && [result, ...(result.releases ?? [])].some(({ restores }) => restores);
  const findings = otherFindings(result)
    .filter(({ severity }) => severity === 'error' || !isUndo)
    .toSorted((a, b) => Number(b.severity === 'error') - Number(a.severity === 'error'));
  const shown = findings.filter(
    ({ severity }, index) => severity === 'error' || outcome === 'planned' || index < MOST_FINDINGS,
  );
  const live = outcome === 'deployed' || outcome === 'committed' || outcome === 'done';
  const images = isSeveral(result) ? [] : result.images;

  const blocks = [
    ...steps.map(
      ({ name, status, details }) =>
        status === 'planned' && section(name, [details], (text) => indent(colorDiff(safe(text), colors))),
    ),
    section('Findings', [
      ...shown.map(
        (finding) => `${finding.severity}: ${located(finding)}${finding.remedy ? `\n  ${finding.remedy}` : ''}`,
      ),
      findings.length > shown.length ? `and ${findings.length - shown.length} more, which --dry-run lists` : undefined,
    ]),
    [
      paint(colors.bold(wrapped(headline(result), columns))),
      ...(failure ? [sentence(`${failure.reason}: ${located(failure)}`)] : []),
      ...(pullRequest ? [indent(safe(pullRequest))] : []),
      ...(live ? images.map((image) => indent(safe(referenceOf(image)))) : []),
      ...(live || outcome === 'unchanged' ? result.urls.map((url) => indent(safe(url))) : []),
    ].join('\n'),
    section('Last log lines', [failure && logsOf(failure)], indent),
    section('Releases', releaseLines(result)),
    section('Undone', undo?.done),
    section(
      'Not undone',
      undo?.left.flatMap((left) => [located(left), logsOf(left)]),
    ),
    section(
      'Still in Git, since the last good release',
      undo?.stillInGit?.map(({ sha, subject }) => `${short(sha)} ${subject}`),
    ),
    section('What to do', [...new Set([failure?.remedy, ...(undo?.left ?? []).map(({ remedy }) => remedy)])]),
  ];
  return paragraphs(blocks);
}
