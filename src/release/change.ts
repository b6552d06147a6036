import type { KubeObject, ObjectRef } from '../objects/object.js';

/** One object that a release creates, updates or deletes. It drives the report, the apply and the undo. */
export type Change = ObjectRef & {
  action: 'create' | 'update' | 'delete';
  /** What to apply. */
  object?: KubeObject;
  /** What to apply to undo an update. */
  restore?: KubeObject;
  /** A unified diff with Secret values masked. */
  diff?: string;
  /** For the reader: fields taken from others, checks that could not be made. */
  notes: string[];
};
