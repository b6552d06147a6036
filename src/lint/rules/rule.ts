import type { Severity } from '../../config/project.js';
import type { Question } from '../../kubernetes/lookup.js';
import type { Field } from '../../kubernetes/objects/field.js';
import type { Release } from './release.js';

/** `message` is said of the object, and gives the reason. It never quotes a value that may be secret. */
export type Problem = {
  /** The offending field, or the place where one is missing. */
  at: Field;
  message: string;
  remedy: string;
  /** In place of the rule's own, where the harm is less or less sure. */
  severity?: Severity;
};

export interface Rule {
  /** Users write it in `ship.yaml` and in waivers, so it never changes. */
  name: string;
  /** An error only for what will break this release. */
  severity: Severity;
  /** What it finds. */
  summary: string;
  /** The API server refuses this too, so where its dry run has spoken the rule keeps quiet. */
  refusedByServer?: true;
  /** What it would like to know of the cluster. `check` must do without the answers. */
  asks?(release: Release): Iterable<Question>;
  /** Takes time in proportion to the release, and any object however malformed. */
  check(release: Release): Iterable<Problem>;
}

export const containerName = (container: Field) => `container ${container.at('name').text ?? container.key}`;
