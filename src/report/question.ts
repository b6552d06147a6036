import type { Destination, Effects } from '../operations/preview/effects.js';
import { distinct, groupBy } from '../system/data.js';
import { count, short, someOf } from '../system/quantities.js';
import { atMost, commitLines, imageText, packageLines } from './comparison.js';
import { itemsOf, type Outline } from './outline.js';
import { headline, located } from './wording.js';

// It should fit one screen. What cannot be taken back is never cut, and comes last.
const MOST = 10;

/** A line for each cluster, with its namespaces. */
export function destinationLines(destinations: (Destination | undefined)[]): string[] {
  const clusterOf = ({ cluster }: Destination) => cluster && `Cluster ${cluster.context} (${cluster.server})`;
  const known = destinations.filter((one) => one !== undefined);
  return [...groupBy(known, clusterOf)].map(([cluster, same]) => {
    const names = distinct(same.map(({ namespace }) => namespace));
    return cluster
      ? `${cluster}, namespace${names.length > 1 ? 's' : ''} ${someOf(names)}`
      : 'Ship only commits, and does not know the cluster.';
  });
}

/** What one agrees to, for all releases of a run. */
export function questionOutline(all: Effects[], warnings: string[]): Outline {
  const isTouched = ({ result, images, irreversible }: Effects) =>
    result.changes.length + images.length + irreversible.length > 0;
  const several = all.length > 1;
  const touched = several ? all.filter(isTouched) : all;
  const each = (linesOf: (one: Effects) => string[], among = touched) =>
    among.flatMap((one) => linesOf(one).map((line) => (several ? `${one.label}: ${line}` : line)));
  const merged = <Item>(pick: (one: Effects) => Item[]) => distinct(touched.flatMap(pick));
  const failures = each(({ result: { failure } }) => (failure ? [located(failure)] : []), all);
  // As a commit that is superseded, or the undo of a first release, which end before anything is compared.
  const endings = each(
    ({ result }) =>
      result.outcome === 'superseded' || (result.outcome === 'planned' && !result.source) ? [headline(result)] : [],
    all,
  );
  const restored = each(({ result }) => (result.restores ? [`Back to release ${result.restores}`] : []));
  const sections = {
    'The dry run failed, so this is not all': atMost(MOST, failures),
    ...(several && {
      [`${touched.length} of ${count(all.length, 'release')}`]: atMost(
        MOST,
        each(({ result }) => [countsOf(result.changes)]),
      ),
    }),
    'Commits since the running release': commitLines(
      merged(({ commits }) => commits),
      MOST,
    ),
    Images: atMost(
      MOST,
      merged(({ images }) => images.map(imageText)),
    ),
    Packages: packageLines(
      merged(({ packages }) => packages),
      MOST,
    ),
    'Not compared': atMost(
      MOST,
      merged(({ unchecked }) => unchecked),
    ),
    Restarts: atMost(
      MOST,
      each(({ restarts }) => restarts.map(({ object, causes }) => `${object}: ${causes.join('; ')}`)),
    ),
    Warnings: atMost(MOST, warnings),
    Deletions: each(({ deletions, destination }) =>
      deletions.map(
        ({ kind, name, namespace }) =>
          `${kind}/${name}${namespace && namespace !== destination?.namespace ? ` in ${namespace}` : ''}`,
      ),
    ),
    'Steps that cannot be undone': each(({ irreversible }) => irreversible),
  };
  const { source, environment } = [...touched, ...all][0]?.result ?? {};
  const destinations = all.map(({ destination }) => destination);
  const isCompared = failures.length + endings.length === 0 && destinations.every((one) => one?.cluster);
  const counts = isCompared ? `: ${countsOf(all.flatMap(({ result }) => result.changes))}` : '';
  return {
    verdict: `${source ? `Commit ${short(source)} to ` : ''}${environment}${counts}`,
    bad: failures.length > 0,
    lead: [...destinationLines(destinations), ...atMost(MOST, [...restored, ...endings])],
    links: [],
    sections: Object.entries(sections).map(([title, lines]) => ({ title, items: itemsOf(lines) })),
  };
}

function countsOf(changes: Effects['result']['changes']): string {
  const counts = [...groupBy(changes, ({ action }) => action)].map(([action, { length }]) => `${length} to ${action}`);
  return counts.join(', ') || 'no object changes';
}
