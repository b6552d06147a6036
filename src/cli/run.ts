import { openSource } from '../git/source.js';
import { deploy } from '../operations/deploy/deploy.js';
import { carriedValues, readState, type State, writeState } from '../operations/deploy/state-file.js';
import { loadSteps, selectSteps } from '../operations/steps.js';
import type { ValueMap } from '../pipeline/task.js';
import { groupBy } from '../system/data.js';
import { UsageError } from '../system/errors.js';
import { short } from '../system/quantities.js';
import { deploys, reaches } from '../tasks/roles.js';
import type { Flags } from './flags.js';
import { watchRelease } from './screen.js';
import { loadAll } from './setting.js';

export async function runCommand(names: string[], flags: Flags & { env?: string; state?: string }): Promise<number> {
  const settings = await loadAll(flags.env, flags);
  const [{ project: first }] = settings;
  const pipelines = await Promise.all(settings.map(({ project }) => loadSteps(project)));
  const named = pipelines.flat().filter(({ task }) => names.includes(task.name));
  const file = flags.state;
  const builds = named.some((step) => reaches(step, 'registry-push'));
  const project = first.entry?.project.name ?? first.name;
  const source = file && (await (await openSource(first.dir)).state()).commit;
  const state = file && source ? carried(file, await readState(file), { project, source }, builds) : undefined;

  const releases = settings.map((setting, index) => {
    const pipeline = pipelines[index] ?? [];
    const { name = '' } = setting.project.entry ?? {};
    const values: ValueMap = { ...(state?.releases?.[name] ?? state?.values) };
    if (Object.keys(setting.options.images).length > 0) delete values.images;
    // A step of the user's need not be in every release's pipeline.
    const own = names.filter(
      (one) => pipeline.some(({ task }) => task.name === one) || !named.some(({ task }) => task.name === one),
    );
    return { ...setting, name, pipeline, values, steps: selectSteps(pipeline, own, Object.keys(values)) };
  });
  return watchRelease(settings, named.some(deploys), flags, async (control) => {
    const performed = await deploy(releases, control);
    if (!file || !state || control.dryRun || performed.some(({ result }) => result.failure)) return performed;
    const kept = [...groupBy(releases, ({ name }) => name)].map(([name, clusters]) => {
      const [one = {}, ...others] = clusters.map(({ values, pipeline }) => carriedValues(values, pipeline));
      // Each wave may have had a commit of its own.
      return [name, others.every(({ commit }) => commit === one.commit) ? one : { ...one, commit: undefined }] as const;
    });
    const all = Object.fromEntries(kept);
    await writeState(
      file,
      all['']
        ? { ...state, values: all[''], releases: undefined }
        : { ...state, releases: { ...state.releases, ...all } },
    );
    return performed;
  });
}

// Another commit's images under this commit's name would be a wrong release that looks right.
function carried(
  file: string,
  state: State | undefined,
  here: Pick<State, 'project' | 'source'>,
  startsAfresh: boolean,
): State {
  if (state?.project === here.project && state.source === here.source) return state;
  if (!state || startsAfresh) return { ...here, values: {} };
  const message = `is of ${state.project} at ${short(state.source)}, but this is ${here.project} at ${short(here.source)}`;
  throw new UsageError({
    reason: 'InvalidState',
    file,
    message,
    remedy: 'Check out the commit that was built, or run build again.',
  });
}
