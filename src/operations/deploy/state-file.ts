import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { ValueMap } from '../../pipeline/task.js';
import { isRecord, pick } from '../../system/data.js';
import { errorCode, namingFile, UsageError } from '../../system/errors.js';
import type { RunStep } from '../../tasks/roles.js';
import { carriedBy } from '../steps.js';

const FORMAT = 1;

/** What one `ship run` hands to the next. Where `ship.yaml` lists releases, each has its values under its name. */
export type State = { project: string; source: string; values: ValueMap; releases?: Record<string, ValueMap> };

export async function readState(file: string): Promise<State | undefined> {
  const refuse = (message: string, remedy: string) => new UsageError({ reason: 'InvalidState', file, message, remedy });
  let state: unknown;
  try {
    const text = (await readFile(file, 'utf8')).trim();
    if (text === '') return undefined;
    state = JSON.parse(text);
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return undefined;
    if (errorCode(error)) throw refuse(`cannot be read (${errorCode(error)})`, 'Check the path given to --state.');
  }
  if (isRecord(state) && Number(state.format) > FORMAT)
    throw refuse('was written by a newer ship', 'Use the same version in every job.');
  if (!isState(state)) throw refuse("is not a state file of ship's", 'Give --state another path.');
  return state;
}

function isState(state: unknown): state is State {
  if (!isRecord(state) || state.format !== FORMAT || typeof state.source !== 'string' || !isRecord(state.values))
    return false;
  return [state.values, ...Object.values(state.releases ?? {})].every(areValues);
}

function areValues(values: unknown): boolean {
  const images = isRecord(values) && (values.images ?? []);
  return (
    Array.isArray(images) &&
    images.every(
      (image) => isRecord(image) && ['name', 'repository', 'digest'].every((key) => typeof image[key] === 'string'),
    )
  );
}

/** Those of a run's outputs that pass to the next job. */
export function carriedValues(values: ValueMap, pipeline: readonly RunStep[]): ValueMap {
  // A squash gives the commit of a pull request another id.
  return pick(
    values,
    carriedBy(pipeline).filter((name) => name !== 'commit' || !values.pullRequest),
  );
}

export async function writeState(file: string, state: State): Promise<void> {
  await mkdir(dirname(file), { recursive: true });
  await writeFile(`${file}.part`, `${JSON.stringify({ format: FORMAT, ...state }, null, 2)}\n`).catch(namingFile(file));
  await rename(`${file}.part`, file);
}
