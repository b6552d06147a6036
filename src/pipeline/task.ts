import type { Failure } from '../system/errors.js';
import type { Json } from '../system/json.js';

export interface Planned<Plan, Outputs> {
  plan: Plan;
  /** Stands in for the outputs in a dry run, and when the step is skipped. */
  predicted: Outputs;
  /** One line for the dry run, as in "would push shop/api:9f3c2a1b04de". */
  summary?: string;
  /** Shown under the summary in a dry run: a diff, a commit message, a list. A function spares a real run the work. */
  details?: string | (() => string | Promise<string>);
  /** Warnings for a dry run alone: what `run` would refuse. */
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
