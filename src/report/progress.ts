import type { Emit } from '../pipeline/events.js';

/** Shows a run as it goes, on standard error. */
export type Progress = {
  emit: Emit;
  close(): Promise<void>;
  /** Gives the terminal back at once, for an exit that cannot wait. */
  abandon?(): void;
};
