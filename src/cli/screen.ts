import type { RunEvent } from '../pipeline/events.js';
import { openProgress } from '../report/open-progress.js';
import type { ShipError } from '../system/errors.js';
import type { Flags } from './flags.js';
import { interruption } from './signals.js';

/** Shows a run as it goes, and keeps its warnings for the result. */
export async function openScreen({ verbose = false }: Flags) {
  const progress = await openProgress({ verbose });
  const warnings: string[] = [];
  return {
    warnings,
    emit(event: RunEvent): void {
      if (event.type === 'warning') warnings.push(event.text);
      progress.emit(event);
    },
    /**
     * Fires at the first signal, which a run that undoes nothing answers with its own `notice`.
     * At the second, `lastWords` has the terminal just before the exit.
     */
    interruption: (lastWords: (error: ShipError) => void, notice?: string) =>
      interruption(
        (text) => progress.emit({ type: 'warning', step: '', text: notice ?? text }),
        (error) => {
          progress.abandon?.();
          lastWords(error);
        },
      ),
    close: () => progress.close(),
  };
}
