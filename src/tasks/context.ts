import type { TaskOf } from '../pipeline/task.js';
import type { Json } from '../system/json.js';
import type { Context, ReadContext } from './run-context.js';

export type { Context, ReadContext };

export type Task<Inputs, Plan extends Json, Outputs> = TaskOf<ReadContext, Context, Inputs, Plan, Outputs>;
