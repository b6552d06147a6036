import { labelOf, namesOf } from '../config/project.js';
import type { Setting } from '../operations/clients.js';
import { usage } from '../system/errors.js';
import { someOf } from '../system/quantities.js';
import type { Flags } from './flags.js';
import { loadAll, NO_VARIABLES } from './setting.js';

/** How many releases are asked at one time. */
export const AT_ONCE = 8;

/** Each release in each cluster of an environment, for a command that works from what is deployed. */
export const loadReleases = (environment: string | undefined, flags: Flags) =>
  loadAll(environment, flags, NO_VARIABLES);

/** The same for one of several environments, which need not have every release and cluster that the flags name. */
export async function loadChosen(environment: string, flags: Flags): Promise<Setting[]> {
  const all = await loadReleases(environment, { ...flags, only: undefined, cluster: undefined });
  return all.filter(({ project }) => {
    const { name, cluster } = namesOf(project);
    return (flags.only?.includes(name) ?? true) && (!cluster || (flags.cluster?.includes(cluster) ?? true));
  });
}

/** Refuses a name in `--only` or `--cluster` that none of the environments has. */
export function refuseUnmatched(chosen: Setting[], { only = [], cluster = [] }: Flags): void {
  const found = chosen.map(({ project }) => namesOf(project));
  const release = only.find((wanted) => !found.some(({ name }) => name === wanted));
  const place = cluster.find((wanted) => !found.some((one) => one.cluster === wanted));
  if (place !== undefined) throw usage(`there is no cluster "${place}"`, 'See clusters in ship.yaml.');
  if (release !== undefined) throw usage(`there is no release "${release}"`, 'See releases in ship.yaml.');
}

/** `what` is the thing that needs a single release in a single cluster. */
export function theOne(settings: Setting[], what: string): Setting {
  const [first, second] = settings;
  if (first && !second) return first;
  const names = settings.map(({ project }) => namesOf(project));
  const flags = [
    ...(new Set(names.map(({ name }) => name)).size > 1 ? [`--only ${names[0]?.name}`] : []),
    ...(new Set(names.map(({ cluster }) => cluster)).size > 1 ? [`--cluster ${names[0]?.cluster}`] : []),
  ];
  const labels = someOf(settings.map(({ project }) => labelOf(project)));
  throw usage(
    `${what} needs one release in one cluster, and there are ${labels}`,
    `Choose one, as with ${flags.join(' ')}`,
  );
}
