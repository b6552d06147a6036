import type { Emit } from './events.js';
import type { Voice } from './task.js';

export function voiceOf(step: string, emit: Emit, signal: AbortSignal): Voice {
  return {
    signal,
    progress: (text) => emit({ type: 'progress', step, text }),
    log: (text) => emit({ type: 'log', step, text }),
    warn: (text) => emit({ type: 'warning', step, text }),
  };
}
