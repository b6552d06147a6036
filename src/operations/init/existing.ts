import { join, posix } from 'node:path';
import type { ManifestSource } from '../../config/project.js';
import { type KubeObject, keyOf } from '../../kubernetes/objects/object.js';
import { findImages } from '../../manifests/images.js';
import { layersOf } from '../../manifests/kustomize/kustomization.js';
import { render } from '../../manifests/render.js';
import { groupBy } from '../../system/data.js';
import { failureOf } from '../../system/errors.js';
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

/** One way to read the repository: its manifests, by environment. */
type Layout = { place: string; environments: Record<string, ManifestSource> };

const { basename, dirname } = posix;
const ENVIRONMENT = /^(local|dev(elop(ment)?)?|test(ing)?|qa|uat|stag(e|ing)|preprod|prod(uction)?|live)(-|$)/;
const ONLY = 'default';
const isUnder = (path: string, folder: string) => folder === '.' || path === folder || path.startsWith(`${folder}/`);
const atPath = (path: string): ManifestSource => ({ source: 'path', path });

/** The likeliest first: overlays for environments, a kustomization, a chart, then plain files. */
function findLayouts(tree: Tree): Layout[] {
  const named = (pattern: RegExp) => tree.files.filter((file) => pattern.test(basename(file)));
  const charts = named(/^Chart\.yaml$/).map(dirname);
  const outsideCharts = (file: string) => !charts.some((chart) => isUnder(file, chart));
  const kustomizations = named(/^(kustomization\.ya?ml|Kustomization)$/).filter(outsideCharts);
  const tops = topmost(tree, kustomizations).map(dirname);
  const overlays = tops.filter(
    (dir) => ENVIRONMENT.test(basename(dir)) || /^(overlays|envs|environments)$/.test(basename(dirname(dir))),
  );
  const plain = named(/\.ya?ml$/)
    .filter((file) => outsideCharts(file) && !kustomizations.some((one) => isUnder(file, dirname(one))))
    .filter((file) =>
      /^\s*(- )?kind: *["']?(Deployment|StatefulSet|DaemonSet|CronJob|Rollout)\b/m.test(tree.read(file)),
    );

  return [
    ...bySiblings(overlays),
    ...tops
      .filter((dir) => !overlays.includes(dir))
      .map((dir) => ({ place: dir, environments: { [ONLY]: atPath(dir) } })),
    ...charts
      .filter((chart) => !charts.some((outer) => outer !== chart && isUnder(chart, outer)))
      .map((chart) => chartLayout(tree, chart)),
    ...plainLayouts(plain),
  ];
}

function topmost(tree: Tree, kustomizations: string[]): string[] {
  const included = new Set<string>();
  for (const file of kustomizations) {
    const path = join(tree.dir, file);
    try {
      for (const layer of layersOf(path, tree.dir).files) if (layer !== path) included.add(layer);
    } catch {
      // If it is chosen, rendering it says what is wrong.
    }
  }
  return kustomizations.filter(
    (file) => !included.has(join(tree.dir, file)) && !/^kind: *Component/m.test(tree.read(file)),
  );
}

function bySiblings(dirs: string[]): Layout[] {
  return [...new Set(dirs.map(dirname))].map((place) => ({
    place,
    environments: Object.fromEntries(
      dirs.filter((dir) => dirname(dir) === place).map((dir) => [dnsLabel(basename(dir)), atPath(dir)]),
    ),
  }));
}

function chartLayout({ files }: Tree, chart: string): Layout {
  const source = (values: string[]): ManifestSource => ({ source: 'chart', chart, values, set: {} });
  const extra = files.flatMap((file) => {
    const name = dirname(file) === chart && /^values[-.](.+)\.ya?ml$/.exec(basename(file))?.[1];
    return name && ENVIRONMENT.test(name) ? [[dnsLabel(name), source([file])] as const] : [];
  });
  const own = extra.every(([name]) => isProduction(name)) ? { [extra.length > 0 ? 'dev' : ONLY]: source([]) } : {};
  return { place: chart, environments: { ...own, ...Object.fromEntries(extra) } };
}

// The project's own folder holds ship.yaml and much else, so there the files are named one by one.
function plainLayouts(workloads: string[]): Layout[] {
  const dirs = [...new Set(workloads.map(dirname))].filter((dir) => dir !== '.');
  const environments = dirs.filter((dir) => ENVIRONMENT.test(basename(dir)));
  // Folders side by side, as backend and frontend, make one release.
  const parents = dirs.map(dirname).filter((parent, index, all) => parent !== '.' && all.indexOf(parent) !== index);
  const places = [...new Set([...parents, ...dirs, ...workloads])];
  return [...bySiblings(environments), ...places.map((place) => ({ place, environments: { [ONLY]: atPath(place) } }))];
}

export const isProduction = (environment: string) => /^(prod(uction)?|live)(-|$)/.test(environment);

/** As a name for Kubernetes and for a shell alike. */
export function dnsLabel(text: string): string {
  const label = text
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .replace(/^[^a-z]+/, '');
  return label.slice(0, 40).replace(/-$/, '') || 'app';
}
