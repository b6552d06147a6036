import type { Finding } from '../lint/finding.js';
import type { Rule } from '../lint/rules/rule.js';
import { groupBy } from '../system/data.js';
import { count } from '../system/quantities.js';
import { type Colors, columns, hanging, paragraphs, wrapped } from './layout.js';
import { prose } from './markup.js';
import { indent, safe } from './safe-text.js';
import { located } from './wording.js';

/** `objects` is how many were checked. */
type Linted = { objects: number; findings: Finding[] };

/** By rule, errors first, so that a fix which serves many is given once. */
export function findingsText(linted: Linted, colors: Colors, width?: number): string {
  const paint = { error: colors.red, warning: colors.yellow, note: colors.cyan };
  const blocks = groupsOf(linted).map(({ severity, rule, fixes }) =>
    [
      `${paint[severity](severity)} ${colors.bold(rule)}`,
      ...fixes.flatMap(({ findings, remedy }) => [
        ...findings.map((finding) => hanging(indent(oneLine(located(finding))), width)),
        colors.dim(wrapped(`    Fix: ${oneLine(remedy)}`, width)),
      ]),
    ].join('\n'),
  );
  return paragraphs([...blocks, colors.bold(tally(linted))]);
}

export function findingsMarkdown(linted: Linted): string {
  const mark = linted.findings.some(({ severity }) => severity === 'error') ? '❌' : '✅';
  const blocks = groupsOf(linted).flatMap(({ severity, rule, fixes }) => [
    `#### ${severity}: \`${rule}\``,
    ...fixes.flatMap(({ findings, remedy }) => [
      findings.map((finding) => `- ${prose(located(finding))}`).join('\n'),
      `Fix: ${prose(remedy)}`,
    ]),
  ]);
  return `${[`### ${mark} ${tally(linted)}`, ...blocks].join('\n\n')}\n`;
}

export function rulesText(rules: readonly Pick<Rule, 'name' | 'severity' | 'summary'>[], width?: number): string {
  return `${columns(
    rules.map(({ name, severity, summary }) => [name, severity, summary]),
    { width },
  ).join('\n')}\n`;
}

const oneLine = (text: string) => safe(safe(text).replaceAll('\n', ' '));

function groupsOf({ findings }: Linted) {
  return [...groupBy(findings, ({ severity }) => severity)].flatMap(([severity, ofSeverity]) =>
    [...groupBy(ofSeverity, ({ rule }) => rule)].map(([rule, ofRule]) => ({
      severity,
      rule,
      fixes: [...groupBy(ofRule, ({ remedy = '' }) => remedy)].map(([remedy, findings]) => ({ remedy, findings })),
    })),
  );
}

function tally({ objects, findings }: Linted): string {
  const counts = [...groupBy(findings, ({ severity }) => severity)].map(([severity, { length }]) =>
    count(length, severity),
  );
  return `${counts.join(', ') || 'No findings'} in ${count(objects, 'object')}.`;
}
