import { UsageError } from '../system/errors.js';
import type { Json } from '../system/json.js';
import type { TaskOf } from './task.js';

export type ValueMap = Record<string, unknown>;

export type Step<Read, Write> = {
  task: TaskOf<Read, Write, ValueMap, Json, ValueMap>;
  /** Later steps do not wait for it, unless they take its outputs or are a barrier. */
  background?: boolean;
  barrier?: boolean;
  timeoutMs?: number;
  retries?: number;
};

type Outline = Pick<Step<never, never>, 'background' | 'barrier'> & {
  task: { name: string; needs: string[]; wants?: string[]; gives: string[] };
};

export const inputsOfStep = ({ task }: Outline) => [...task.needs, ...(task.wants ?? [])];

/** For each step, the earlier ones that it waits for. Refuses a pipeline that lacks what a step needs. */
export function dependencies<Item extends Outline>(
  steps: readonly Item[],
  given: readonly string[],
): Map<Item, Item[]> {
  return new Map(
    steps.map((step, index) => {
      const { name, needs } = step.task;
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
      const feeds = ({ task }: Item) => task.gives.some((value) => inputsOfStep(step).includes(value));
      return [step, earlier.filter((other) => step.barrier || !other.background || feeds(other))];
    }),
  );
}

/** The first of `steps` that gives `value`, and each later one that takes anything which came of it. */
export function downstreamOf<Item extends Outline>(value: string, steps: readonly Item[]): Item[] {
  const stale = new Set<string>();
  return steps.filter((step) => {
    const { gives } = step.task;
    const repeats = stale.size === 0 ? gives.includes(value) : inputsOfStep(step).some((input) => stale.has(input));
    if (repeats) for (const output of gives) stale.add(output);
    return repeats;
  });
}
