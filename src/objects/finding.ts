export type Severity = 'error' | 'warning' | 'note';

/** Something that a rule or the API server has against a manifest. Only what will break this release is an error. */
export type Finding = {
  rule: string;
  severity: Severity;
  /** As `Kind/name`. */
  object: string;
  message: string;
  remedy?: string;
  file?: string;
  line?: number;
};
