import type { Json, TaskOf } from '../pipeline/task.js';
import type { Context, ReadContext } from '../release/context.js';

export type { Context, ReadContext };

export type Task<Inputs, Plan extends Json, Outputs> = TaskOf<ReadContext, Context, Inputs, Plan, Outputs>;
