import type { UserStep } from '../config/pipeline-file.js';
import type { Environment } from '../config/project.js';
import type { Step, ValueMap } from '../pipeline/task.js';
import type { Json } from '../system/data.js';
import type { Failure } from '../system/errors.js';
import type { Context, Intent, ReadContext, RunAccess, Task } from './context.js';

/** All that a run knows about a step. It never goes by the step's name. */
export type Roles = {
  access?: RunAccess[];
  /** From this step on, what is read must still be so when it is written. */
  lock?: true;
  /**
   * It waits for all steps before it, and what it saves is undone: in `git` side by side with the rest, in the
   * `cluster` all together by the delivery, and `other` things after that, last first.
   */
  changes?: 'git' | 'cluster' | 'other';
  /** What it saves is no part of the release, so it is undone even where a failed or halted release stays. */
  temporary?: true;
  /** Once it has passed, and the built-in steps after it that change anything, nothing is undone. */
  final?: true;
  /** Later steps wait for it only where they take its outputs, or change anything. */
  background?: true;
  /** Where a preview lacks its access: it is left out with a note, or planned again without the cluster. */
  withoutAccess?: 'skip' | 'offline';
  /** The outputs that a state file passes to the next job. Never one that may hold a secret. */
  carries?: string[];
  /** It only reads, so `ship run` adds it where a step needs its outputs. */
  supplies?: true;
  /** Only a command adds it, and no pipeline file can name it. */
  internal?: true;
  /** Where a setting adds it to `steps`, or -1. */
  addedAt?(steps: readonly RunStep[], environment: Environment, intent: Intent): number;
  /** Called where the lock's last holder died, before its release is rolled back. */
  whenAbandoned?(context: Context): Promise<void>;
};

export type BuiltInTask<Inputs, Plan extends Json, Outputs> = Task<Inputs, Plan, Outputs> & { roles: Roles };

export type AnyTask = Task<ValueMap, Json, ValueMap>;

/** `user` is absent for a built-in step. */
export type RunStep = Step<ReadContext, Context> & { roles: Roles; user?: UserStep };

export function stepOf(task: { roles: Roles }): RunStep {
  const { roles } = task;
  // The runner passes each task the values that it names, which its own types describe.
  return {
    task: task as unknown as AnyTask,
    roles,
    background: roles.background,
    barrier: roles.changes !== undefined,
  };
}

export const reaches = ({ roles }: RunStep, ...wanted: RunAccess[]) =>
  wanted.some((one) => roles.access?.includes(one));

/** Whether it starts a deploy. */
export const deploys = (step: RunStep) => reaches(step, 'git-push', 'cluster-write');

/** What a dry run says of the refusals that the real run would meet. A preview's account is not the deploy's. */
export function cautionsOf(refusals: (Failure | undefined)[], { intent }: { intent: { action: string } }): string[] {
  return refusals.flatMap((refusal) =>
    !refusal || (intent.action === 'preview' && ['Forbidden', 'TokenMissing'].includes(refusal.reason))
      ? []
      : `a deploy would be refused: ${refusal.message}`,
  );
}
