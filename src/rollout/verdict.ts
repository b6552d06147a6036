import type { ObjectRef } from '../kubernetes/objects/object.js';

export const STAGES = [
  'admitted',
  'revision',
  'created',
  'scheduled',
  'started',
  'ready',
  'serving',
  'drained',
] as const;
export type Stage = (typeof STAGES)[number];

/** An object to follow. */
export type Subject = ObjectRef & {
  /** The generation that ship's write made. Absent where ship wrote nothing: the live one is then judged. */
  generation?: number;
  /** A hash of the pod template that ship wrote. It tells a later change of scale from another release. */
  template?: string;
  /** As the write left it. */
  replicas?: number;
};

/** A subject that came up. */
export type Verdict = {
  /** As `Kind/name`. */
  object: string;
  namespace?: string;
  /** `unchecked`: ship has no way to tell this kind's health. */
  health: 'healthy' | 'unchecked';
  /** As "3/3 pods serving". */
  summary: string;
  /** Milliseconds from the start until each stage was reached. */
  stages: Partial<Record<Stage, number>>;
  /** Restarts of each pod, by uid, when the verdict was given. The soak counts from here. */
  restarts?: Record<string, number>;
  /** Old pods that were still stopping. */
  stopping?: number;
};
