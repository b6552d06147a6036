import type { Finding } from '../lint/finding.js';
import type { Rule } from '../lint/rules/rule.js';
import type { Failure } from '../system/errors.js';
import { jsonText } from './json.js';
import { safe } from './safe-text.js';

export type SarifRun = {
  version: string;
  rules: readonly Pick<Rule, 'name' | 'severity' | 'summary'>[];
  findings: readonly Finding[];
  /** Why the manifests could not be checked. */
  failure?: Failure;
  /** A file's URI: relative to the repository's root, which is what code scanning goes by, or else absolute. */
  uriOf(file: string): string;
};

/** SARIF 2.1.0. */
export function sarifText({ version, rules, findings, failure, uriOf }: SarifRun): string {
  const said = ({ object, message, remedy, file, line }: Finding | Failure) => ({
    message: { text: plain([`${object ? `${object}: ` : ''}${message}.`, remedy].filter(Boolean).join(' ')) },
    locations: [
      {
        physicalLocation: file && { artifactLocation: { uri: uriOf(file) }, region: line && { startLine: line } },
        logicalLocations: object && [{ name: object, kind: 'resource' }],
      },
    ],
  });
  const driver = {
    name: 'ship',
    version,
    rules: rules.map(({ name, severity, summary }) => ({
      id: name,
      shortDescription: { text: `${summary}.` },
      defaultConfiguration: { level: severity },
    })),
  };
  const invocation = {
    executionSuccessful: !failure,
    toolExecutionNotifications: failure && [{ level: 'error', ...said(failure) }],
  };
  // An empty list would say that all is well, and close the alerts of earlier runs.
  const results = failure
    ? undefined
    : findings.map((finding) => ({
        ruleId: finding.rule,
        ruleIndex: rules.findIndex(({ name }) => name === finding.rule),
        level: finding.severity,
        ...said(finding),
      }));
  return jsonText({
    $schema: 'https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json',
    version: '2.1.0',
    runs: [{ tool: { driver }, invocations: [invocation], results }],
  });
}

// In a message, brackets make a link and a number in braces is a placeholder.
const plain = (text: string) =>
  safe(text)
    .replace(/[\\[\]]/g, '\\$&')
    .replace(/\{\d+\}/g, '{$&}');
