import type { Json } from '../system/data.js';
import { type Failure, UsageError } from '../system/errors.js';

export interface Planned<Plan, Outputs> {
  plan: Plan;
  /** Stands in for the outputs in a dry run, and when the step is skipped. */
  predicted: Outputs;
  /** One line for the dry run, as in "would push shop/api:9f3c2a1b04de". */
  summary?: string;
  /** Shown under the summary in a dry run: a diff, a commit message, a list. A function spares a real run the work. */
  details?: string | (() => string | Promise<string>);
  /** Warnings for when `run` is not called, as in a dry run: what it would refuse or warn of. */
  cautions?: string[];
  /** Why there is nothing to run. */
  skip?: string;
  /** Fails the step but keeps `predicted`, so that the report can show both. */
  failure?: Failure;
}

/** The contract of every step, built in or not. `Read` and `Write` are the contexts that the program provides. */
export interface TaskOf<Read, Write, Inputs, Plan extends Json, Outputs> {
  name: string;
  needs: (keyof Inputs)[];
  /** Waited for and passed in where the pipeline gives them; otherwise absent. */
  wants?: (keyof Inputs)[];
  gives: (keyof Outputs)[];
  /** Writes nothing. A dry run calls this alone. */
  plan(inputs: Inputs, context: Read): Promise<Planned<Plan, Outputs>>;
  run(plan: Plan, context: Write): Promise<Outputs>;
  /** A line on what `run` did; any further lines are shown under it. Default: the plan's summary. */
  summarize?(outputs: Outputs, plan: Plan): string;
  /** Called once the release is final, for what must never happen to one that is undone. */
  whenFinal?(outputs: Outputs, context: Write): Promise<void>;
  /** Given what `run` passed to `context.save()`. Must be safe to repeat, and when `run` got no further. */
  undo?(saved: Json, context: Write): Promise<void>;
}

/** Thrown by a step whose `input` is out of date. The runner repeats its giver, all that came of it, and then the step. */
export class Stale extends Error {
  constructor(
    message: string,
    readonly input: string,
  ) {
    super(message);
  }
}

export type ValueMap = Record<string, unknown>;

export type Step<Read, Write> = {
  task: TaskOf<Read, Write, ValueMap, Json, ValueMap>;
  /** Later steps do not wait for it, unless they take its outputs or are a barrier. */
  background?: boolean;
  barrier?: boolean;
  timeoutMs?: number;
  retries?: number;
  /** Its failure is a warning. */
  optional?: boolean;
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
            : 'Add the step that gives it: docs/reference/pipelines.md lists them.',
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
