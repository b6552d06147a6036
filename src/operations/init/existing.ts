import type { ManifestSource } from '../../config/project.js';
import { type KubeObject, keyOf } from '../../kubernetes/objects/object.js';
import { findImages } from '../../manifests/images.js';
import { render } from '../../manifests/render.js';
import { groupBy } from '../../system/data.js';
import { failureOf } from '../../system/errors.js';
import { findLayouts, type Layout } from './layouts.js';
import type { Tree } from './tree.js';

const MOST_TRIES = 8;

export type Existing = {
  place: string;
  environments: { name: string; source: ManifestSource; namespace?: string }[];
  /** As the manifests write them, those of workloads' main containers first. */
  images: string[];
};

/** The first layout that renders. If none does, the likeliest is kept: new manifests beside the user's own would be worse. */
export async function findExisting(
  tree: Tree,
  release: string,
  note: (text: string) => void,
): Promise<Existing | undefined> {
  const layouts = findLayouts(tree);
  let problem: string | undefined;
  for (const layout of layouts.slice(0, MOST_TRIES)) {
    try {
      return await inspect(layout, tree, release);
    } catch (error) {
      problem ??= `${layout.place} does not render: ${failureOf(error).message}`;
    }
  }
  const [likeliest] = layouts;
  if (!likeliest) return undefined;
  if (problem) note(problem);
  return {
    place: likeliest.place,
    environments: Object.entries(likeliest.environments).map(([name, source]) => ({ name, source })),
    images: [],
  };
}

async function inspect({ place, environments }: Layout, { dir }: Tree, release: string): Promise<Existing> {
  const rendered = await Promise.all(
    Object.entries(environments).map(async ([name, source]) => {
      const delivery = source.source === 'chart' ? 'helm' : 'none';
      const objects = (await render({ sources: [source], dir, namespace: 'default', release, delivery })).map(
        ({ object }) => object,
      );
      if (new Set(objects.map(keyOf)).size < objects.length) throw new Error('it defines an object twice');
      return { name, source, objects };
    }),
  );
  const found = rendered.flatMap(({ objects }) => objects.filter(({ kind }) => kind !== 'Pod').flatMap(findImages));
  const isMain = ({ path }: (typeof found)[number]) => path.at(-3) === 'containers';
  return {
    place,
    environments: rendered.map(({ name, source, objects }) => ({
      name,
      source,
      namespace: source.source === 'chart' ? undefined : usualNamespace(objects),
    })),
    images: [...new Set([...found.filter(isMain), ...found].map(({ reference }) => reference))],
  };
}

function usualNamespace(objects: KubeObject[]): string | undefined {
  const groups = groupBy(
    objects.flatMap(({ metadata }) => metadata.namespace ?? []),
    (namespace) => namespace,
  );
  return [...groups].sort(([, a], [, b]) => b.length - a.length)[0]?.[0];
}
