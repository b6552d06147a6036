import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { isRecord } from '../../system/data.js';
import { failureOf, ShipError, UsageError } from '../../system/errors.js';
import type { AnyTask } from '../roles.js';

/** A task from the user's own module, under the step's name. */
export async function usesStep(name: string, file: string, dir: string): Promise<AnyTask> {
  const refuse = (message: string, remedy: string) => new UsageError({ reason: 'InvalidTask', file, message, remedy });
  const module = await import(pathToFileURL(resolve(dir, file)).href).catch((error: unknown) => {
    throw refuse(
      `cannot be loaded: ${failureOf(error).message}`,
      'Check the path, which starts at the folder of ship.yaml, and that Node can import it.',
    );
  });
  const task: Partial<AnyTask> = isRecord(module.default) ? module.default : {};
  const { needs = [], wants = [], gives = [], plan, run, summarize, whenFinal, undo } = task;
  if (typeof plan !== 'function' || typeof run !== 'function' || ![needs, wants, gives].every(Array.isArray)) {
    throw refuse(
      'does not export a task',
      'Export by default an object with the lists needs and gives, and the functions plan and run.',
    );
  }
  const guard = <Value>(signal: AbortSignal, work: () => Promise<Value>) => guarded(file, signal, work);
  return {
    ...{ name, needs, wants, gives },
    plan: (inputs, context) =>
      guard(context.signal, async () => ({
        plan: null,
        predicted: {},
        ...((await plan.call(task, inputs, context)) as object),
      })),
    run: (planned, context) => guard(context.signal, async () => (await run.call(task, planned, context)) ?? {}),
    summarize: summarize?.bind(task),
    whenFinal: whenFinal && ((outputs, context) => guard(context.signal, () => whenFinal.call(task, outputs, context))),
    undo: undo && ((saved, context) => guard(context.signal, () => undo.call(task, saved, context))),
  };
}

// The user's code may ignore the signal or never end, and its errors are no bug of ship's.
async function guarded<Value>(file: string, signal: AbortSignal, work: () => Promise<Value>): Promise<Value> {
  let stall = () => {};
  const stopped = new Promise<never>((_resolve, reject) => {
    signal.addEventListener('abort', () => reject(signal.reason));
    stall = () => reject(new Error('it waits for a promise that nothing is left to settle'));
  });
  // A task's process.exit(0) must not pass for a release that went through.
  const cutOff = () => {
    process.exitCode ||= 4;
  };
  process.once('beforeExit', stall).once('exit', cutOff);
  try {
    return await Promise.race([work(), stopped]);
  } catch (error) {
    if (error instanceof ShipError || signal.aborted) throw error;
    // A ShipError from the package's own export is of another copy of the class.
    const failure = isRecord(error) && isRecord(error.failure) ? error.failure : {};
    throw new ShipError(
      { reason: 'TaskFailed', file, message: failureOf(error).message, ...failure },
      { cause: error },
    );
  } finally {
    process.off('beforeExit', stall).off('exit', cutOff);
  }
}
