import type { Hook } from '../kubernetes/objects/hooks.js';
import type { KubeObject, ObjectRef } from '../kubernetes/objects/object.js';
import type { Finding } from '../lint/finding.js';
import type { InventoryItem } from '../release/record.js';
import type { Subject } from '../rollout/verdict.js';
import type { Failure } from '../system/errors.js';

/** One object that a release creates, updates or deletes. It drives the report, the apply and the undo. */
export type Change = ObjectRef & {
  action: 'create' | 'update' | 'delete';
  /** What to apply. */
  object?: KubeObject;
  /** What to apply to undo an update. */
  restore?: KubeObject;
  /** Who gets its fields back in an undo. */
  formerManager?: string;
  /** What must happen just before the apply. Handing over `replicas` includes inheriting fields. */
  first?: ('migrate-api-version' | 'inherit-fields' | 'hand-over-replicas' | 'delete')[];
  /** The object as it is and as it will be, for the diff. Both may hold Secret values. */
  before?: KubeObject;
  after?: KubeObject;
  /** What the user should know. Each follows the object's name. */
  notes?: string[];
  /** Those of the notes that are about other managers' fields. */
  taken?: string[];
  /** With just the events at which this run applies it. Without `object`, it is only recorded, for those events. */
  hook?: Hook;
  /** Why the server could not try it. */
  unchecked?: string;
};

/** Without the bulk that no diff shows. */
export function shown({ status: _status, metadata: { managedFields: _fields, ...metadata }, ...body }: KubeObject) {
  return { ...body, metadata };
}

/** The release beside the cluster. */
export type Diff = {
  changes: Change[];
  findings: Finding[];
  /** The objects that already stand as wanted. */
  standing: Subject[];
  inventory: InventoryItem[];
  /** What stops a deploy, but not a dry run. */
  refusal?: Failure;
};

export const refOfChange = ({ apiVersion, kind, namespace, name }: ObjectRef): ObjectRef => ({
  apiVersion,
  kind,
  namespace,
  name,
});
