import type { Logger } from '../system/logger.js';

type StepStatus = 'done' | 'skipped' | 'planned' | 'failed' | 'undone';

export type StepReport = { name: string; status: StepStatus; ms: number; summary?: string; details?: string };

/** All that a reporter learns while a run goes on. */
export type RunEvent =
  /** Steps that are about to run: the pipeline's, and later the undo. */
  | { type: 'steps'; title: string; names: string[] }
  | { type: 'started'; step: string }
  | { type: 'ended'; report: StepReport }
  /** Of a release among several: a `note` tells what it has done, and `waiting` that it rests until its next start. */
  | { type: 'progress' | 'log' | 'warning' | 'note' | 'waiting'; step: string; text: string };

export type Emit = (event: RunEvent) => void;

export function loggerOf(step: string, emit: Emit, signal: AbortSignal): Logger {
  return {
    signal,
    progress: (text) => emit({ type: 'progress', step, text }),
    log: (text) => emit({ type: 'log', step, text }),
    warn: (text) => emit({ type: 'warning', step, text }),
  };
}
