import { resolve } from 'node:path';
import * as z from 'zod';
import { type Path, valueAt } from '../system/data.js';
import { UsageError } from '../system/errors.js';
import { chooseFrom } from '../system/nearest.js';
import { packagedFile } from '../system/paths.js';
import { interpret } from './check.js';
import { type ConfigDocument, readConfigDocument } from './document.js';
import { command, exactlyOneOf, flag, map, oneOf, oneOrMore, text, timeLimit, wholeNumber, word } from './shapes.js';
import { type AsWritten, asWritten } from './variables.js';

export const BUILT_IN_PIPELINES = ['default', 'build', 'deploy'];

const userStep = map({
  name: text.pipe(
    z.string().regex(/^[A-Za-z][\w-]{0,39}$/, 'Use up to 40 letters, digits and hyphens, starting with a letter.'),
  ),
  before: word.optional(),
  after: word.optional(),
  run: command.optional(),
  job: word.optional(),
  uses: word.optional(),
  undo: command.optional(),
  timeout: timeLimit.optional(),
  retries: wholeNumber(0, 100).default(0),
  irreversible: flag.default(false),
  optional: flag.optional(),
  when: oneOrMore(
    oneOf('deployed', 'unchanged', 'committed', 'superseded', 'done', 'failed', 'undone', 'stuck'),
  ).optional(),
})
  .check(exactlyOneOf('run', 'job', 'uses'))
  .refine(({ before, after }) => !(before && after), 'Give before or after, not both.')
  .refine(
    ({ undo, irreversible }) => !(undo && irreversible),
    'An irreversible step is never undone: drop undo or irreversible.',
  )
  .refine(({ optional, irreversible }) => !(optional && irreversible), 'Drop optional or irreversible.')
  .refine(
    ({ when, run, before, after, undo, irreversible }) => !when || (run && !(before || after || undo || irreversible)),
    'A step with when is a command that runs after everything else: give run, and no before, after, undo or irreversible.',
  )
  .refine(({ undo, uses }) => !(undo && uses), 'Give the task in that module an undo function instead.');

export const pipelineSchema = map({
  extends: word.optional(),
  steps: z.array(z.union([z.string(), userStep])).default([]),
});

export type UserStep = z.output<typeof userStep> & AsWritten;
/** A built-in step's name, or a user's own step. */
type StepEntry = string | UserStep;

type PipelineSetting = {
  /** The folder of `ship.yaml`. */
  dir: string;
  builtIn: readonly string[];
  /** Steps that stand for others in `before`. */
  before: Record<string, string>;
};

export const stepName = (entry: StepEntry) => (typeof entry === 'string' ? entry : entry.name);

/** The steps of a pipeline in order, with those of the pipelines that it extends. */
export async function loadPipeline(
  pipeline: string,
  setting: PipelineSetting,
  via: string[] = [],
): Promise<StepEntry[]> {
  const file = locate(pipeline, setting.dir);
  const document = await readConfigDocument(
    file,
    'Check the path. In ship.yaml and pipeline files it starts at the folder of ship.yaml.',
  );
  const { extends: base, steps } = interpret(pipelineSchema, document, { value: document.value });
  if (via.includes(file))
    throw document.error(['extends'], 'this pipeline extends itself', 'Extend default, build or deploy.');
  if (!base && steps.length === 0) throw document.error([], 'this pipeline has no steps', 'Give extends or steps.');

  const entries = base ? await loadPipeline(base, setting, [...via, file]) : [];
  for (const [index, entry] of steps.entries()) {
    const at = ['steps', index];
    checkName(entry, entries, setting, (message, remedy) => document.error(at, message, remedy));
    const step = typeof entry === 'string' ? entry : { ...entry, ...asWritten(valueAt(document.value, at)) };
    entries.splice(placeOf(entry, entries, setting, document, at), 0, step);
  }
  return entries;
}

function locate(pipeline: string, dir: string): string {
  if (BUILT_IN_PIPELINES.includes(pipeline)) return packagedFile('pipelines', `${pipeline}.yaml`);
  if (/[./\\]/.test(pipeline)) return resolve(dir, pipeline);
  const remedy = `${chooseFrom(pipeline, BUILT_IN_PIPELINES)} Or give the path of a pipeline file.`;
  throw new UsageError({ reason: 'UnknownPipeline', message: `there is no pipeline "${pipeline}"`, remedy });
}

function checkName(
  entry: StepEntry,
  entries: StepEntry[],
  { builtIn }: PipelineSetting,
  error: (message: string, remedy: string) => Error,
) {
  const name = stepName(entry);
  if (typeof entry === 'string' && !builtIn.includes(name))
    throw error(`there is no built-in step "${name}"`, chooseFrom(name, builtIn));
  if (typeof entry !== 'string' && [...builtIn, 'undo'].includes(name))
    throw error(`"${name}" is a built-in step`, 'Give yours another name.');
  if (entries.map(stepName).includes(name)) throw error(`the step "${name}" appears twice`, 'Remove or rename one.');
}

function placeOf(
  entry: StepEntry,
  entries: StepEntry[],
  { before }: PipelineSetting,
  document: ConfigDocument,
  at: Path,
): number {
  if (typeof entry === 'string') return entries.length;
  const anchor =
    entry.before && Object.hasOwn(before, entry.before) ? before[entry.before] : (entry.before ?? entry.after);
  if (!anchor) return entries.length;
  const names = entries.map(stepName);
  const index = names.indexOf(anchor);
  if (index < 0) {
    const message = `the step "${entry.name}" is placed by "${anchor}", which is not in the pipeline before it`;
    throw document.error(
      [...at, entry.before ? 'before' : 'after'],
      message,
      names.length > 0 ? chooseFrom(anchor, names) : 'Add `extends: default`.',
    );
  }
  if (entry.before) return index;
  // Steps placed after the same one keep the order in which they are written.
  const sibling = entries.findLastIndex((other) => typeof other !== 'string' && other.after === anchor);
  return Math.max(index, sibling) + 1;
}
