import type { KubeObject, ObjectRef } from '../objects/object.js';

/** One object that a release creates, updates or deletes. It drives the report, the apply and the undo. */
export type Change = ObjectRef & {
  action: 'create' | 'update' | 'delete';
  /** What to apply. */
  object?: KubeObject;
  /** What to apply to undo an update. */
  restore?: KubeObject;
  /** What must happen just before the apply. Handing over `replicas` includes inheriting fields. */
  first?: ('inherit-fields' | 'hand-over-replicas' | 'delete')[];
  /** The object as it is and as it will be, for the diff. Both may hold Secret values. */
  before?: KubeObject;
  after?: KubeObject;
  /** Fields that are taken from other managers. */
  taken?: string[];
  /** Why the server could not try it. */
  unchecked?: string;
};

/** An object that a release applied, and may later prune. */
export type InventoryItem = ObjectRef & {
  /** The hash of a Job that completed, or of its spec: it is not run again, even if it has vanished. */
  ran?: string;
  /** The pipeline step that made it, where it is in no manifest. */
  step?: string;
};
