import { UsageError } from '../system/errors.js';
import type { Json } from '../system/json.js';
import type { TaskOf } from './task.js';

export type ValueMap = Record<string, unknown>;

export type Step<Read, Write> = {
  task: TaskOf<Read, Write, ValueMap, Json, ValueMap>;
  /** Runs alone: after every step before it, and before every step after it. */
  barrier?: boolean;
  timeoutMs?: number;
  retries?: number;
};

type Outline = { task: { name: string; needs: string[]; wants?: string[]; gives: string[] }; barrier?: boolean };

/** For each step, the earlier ones that it waits for. Refuses a pipeline that lacks what a step needs. */
export function dependencies<Item extends Outline>(
  steps: readonly Item[],
  given: readonly string[],
): Map<Item, Item[]> {
  return new Map(
    steps.map((step, index) => {
      const { name, needs, wants = [] } = step.task;
      const earlier = steps.slice(0, index);
      const lacking = needs.find(
        (value) => !given.includes(value) && !earlier.some(({ task }) => task.gives.includes(value)),
      );
      if (lacking) {
        const later = steps.slice(index + 1).find(({ task }) => task.gives.includes(lacking));
        throw new UsageError({
          reason: 'IncompletePipeline',
          message: `the step "${name}" needs "${lacking}", which no step before it gives`,
          remedy: later
            ? `Place it after "${later.task.name}".`
            : 'Add the step that gives it: docs/pipelines.md lists them.',
        });
      }
      const feeds = ({ task }: Item) => task.gives.some((value) => needs.includes(value) || wants.includes(value));
      return [step, earlier.filter((other) => step.barrier || other.barrier || feeds(other))];
    }),
  );
}
