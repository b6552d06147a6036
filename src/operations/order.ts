import type { Project } from '../config/project.js';
import { neededBy } from '../config/release-projects.js';
import { groupBy } from '../system/data.js';
import { memoize } from '../system/once.js';

type Placed = { project: Project };

/** For each of `items`, those of them that it needs. */
export function needsAmong<Item extends Placed>(items: readonly Item[]): (item: Item) => Item[] {
  const itemOf = new Map(items.map((item) => [item.project, item]));
  const byName = groupBy(itemOf.keys(), ({ entry }) => entry?.name);
  return memoize(({ project }: Item) => neededBy(project, byName).flatMap((one) => itemOf.get(one) ?? []));
}

/** Wave by wave, each after those that it needs, and the others side by side. `reverse` puts dependants first. */
export async function inOrder<Item extends Placed>(
  items: readonly Item[],
  work: (item: Item) => Promise<void>,
  { reverse = false } = {},
): Promise<void> {
  const waves = [...groupBy(items, ({ project }) => project.entry?.wave ?? 0)].sort(([a], [b]) => a - b);
  for (const [, wave] of reverse ? waves.reverse() : waves) {
    const needs = needsAmong(wave);
    const pairs = wave.flatMap((item) =>
      needs(item).map((need): [Item, Item] => (reverse ? [need, item] : [item, need])),
    );
    const before = groupBy(pairs, ([item]) => item);
    const done: (item: Item) => Promise<void> = memoize(async (item: Item) => {
      await Promise.all(before.get(item)?.map(([, other]) => done(other)) ?? []);
      await work(item);
    });
    // Nothing is left running when this ends.
    const failed = (await Promise.allSettled(wave.map(done))).find((one) => one.status === 'rejected');
    if (failed) throw failed.reason;
  }
}
