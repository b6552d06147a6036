import type { Severity } from '../config/project.js';
import type { Failure } from '../system/errors.js';

/** Something that a rule or the API server has against a manifest. Only what will break this release is an error. */
export type Finding = {
  rule: string;
  severity: Severity;
  /** As `Kind/name`. */
  object: string;
  /** The API server's own word, where the finding is its refusal. */
  reason?: string;
  message: string;
  remedy?: string;
  file?: string;
  line?: number;
};

/** The first error among `findings`, as the reason why a run stops. */
export function failureOfFindings(findings: readonly Finding[]): Failure | undefined {
  const error = findings.find(({ severity }) => severity === 'error');
  if (!error) return undefined;
  const { rule, severity: _severity, ...rest } = error;
  const reason = rule.replace(/(?:^|-)(\w)/g, (_match, letter: string) => letter.toUpperCase());
  return { ...(rule === 'admission' && { stage: 'admitted' }), reason, ...rest };
}
