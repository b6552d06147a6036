import { referenceOf } from '../image/image.js';
import type { Result } from './result.js';
import { safe } from './safe-text.js';
import { headline, located, otherFindings, short } from './wording.js';

const longestRun = (text: string) => (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);

/** Inside code, text can neither format, link nor mention anyone. */
function code(text: string): string {
  const line = safe(text).replace(/\s+/g, ' ');
  const ticks = '`'.repeat(longestRun(line) + 1);
  return ticks.length > 1 ? `${ticks} ${line} ${ticks}` : `\`${line}\``;
}

function block(text: string, language = 'text'): string {
  const body = safe(text).trimEnd();
  const fence = '`'.repeat(Math.max(3, longestRun(body) + 1));
  return `${fence}${language}\n${body}\n${fence}`;
}

export function resultMarkdown(result: Result): string {
  const { failure, undo, steps, images, changes, warnings = [] } = result;
  const list = (title: string, items: string[] = []) =>
    items.length > 0 && `**${title}**\n\n${items.map((item) => `- ${item}`).join('\n')}`;
  const blocks = [
    `### ${safe(headline(result)).replace(/[\\`*_[\]<>@#|~]/g, (mark) => `&#${mark.charCodeAt(0)};`)}`,
    failure &&
      block(
        [
          `${failure.reason}: ${located(failure)}`,
          ...(failure.logs ?? []).map((line) => `| ${line}`),
          failure.remedy ?? '',
        ].join('\n'),
      ),
    list('Undone', undo?.done.map(code)),
    list(
      'Not undone',
      undo?.left.map((left) => code(located(left))),
    ),
    list(
      'Still in Git, since the last good release',
      undo?.stillInGit?.map(({ sha, subject }) => code(`${short(sha)} ${subject}`)),
    ),
    list(
      'Images',
      images.map((image) => `${code(referenceOf(image))}${image.digest ? '' : ' (not built yet)'}`),
    ),
    list(
      'Changes',
      changes.map(({ action, kind, name }) => `${action} ${code(`${kind}/${name}`)}`),
    ),
    list(
      'Findings',
      otherFindings(result).map((finding) => `${finding.severity}: ${code(located(finding))}`),
    ),
    list('Warnings', warnings.map(code)),
    ...steps.map(
      ({ name, details }) =>
        details && `<details><summary>${name}</summary>\n\n${block(details, 'diff')}\n\n</details>`,
    ),
  ];
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}
