import { join, posix } from 'node:path';
import { layersOf } from '../../manifests/kustomize/kustomization.js';
import { groupBy } from '../../system/data.js';
import { dnsLabel, environmentIn } from './names.js';
import { isUnder, type Tree } from './tree.js';

const { basename, dirname } = posix;

export type Chart = {
  chart: string | { repository: string; name: string; version?: string };
  values?: string[];
  set?: Record<string, string | number | boolean>;
};

/** As `manifests` in ship.yaml. */
export type Sources = string[] | Chart;

/** One way to read manifests. `common` is for each environment that has none of its own. */
export type Layout = { place: string; common?: Sources; environments: Record<string, Sources> };

export const KUSTOMIZATION = /^(kustomization\.ya?ml|Kustomization)$/;
export const WORKLOADS = ['Deployment', 'StatefulSet', 'DaemonSet', 'CronJob', 'Rollout'];
const WORKLOAD = new RegExp(`^\\s*(- )?kind: *["']?(${WORKLOADS.join('|')})\\b`, 'm');
const GENERIC =
  /^\.?(k8s|kube(rnetes)?|deploy(ments?)?|manifests|helm|charts?|kustomize|overlays|envs|environments|bases?|release|config|infra|ops|services|apps|src)?([-_](manifests|charts?|specifications))?$/;

const single = (place: string): Layout => ({ place, common: [place], environments: {} });

/** The service that a folder is for, where its path names one. */
export const serviceOf = (place: string) =>
  place.split('/').findLast((part) => !GENERIC.test(part) && !environmentIn(part) && !/\.ya?ml$/.test(part));

/** The likeliest first: overlays for environments, a kustomization, a chart, then plain files. */
export function findLayouts(tree: Tree): Layout[] {
  const charts = tree.named(/^Chart\.yaml$/).map(dirname);
  const outsideCharts = (file: string) => !charts.some((chart) => isUnder(file, chart));
  const kustomizations = tree.named(KUSTOMIZATION).filter(outsideCharts);
  const tops = topmost(tree, kustomizations).map(dirname);
  const overlays = tops.filter(
    (dir) => environmentIn(basename(dir)) || /^(overlays|envs|environments)$/.test(basename(dirname(dir))),
  );
  const plain = tree
    .named(/\.ya?ml$/)
    .filter((file) => outsideCharts(file) && !kustomizations.some((one) => isUnder(file, dirname(one))));

  return [
    ...bySiblings(overlays),
    ...tops.filter((dir) => !overlays.includes(dir)).map(single),
    ...charts
      .filter((chart) => !charts.some((outer) => outer !== chart && isUnder(chart, outer)))
      .map((chart) => chartLayout(tree, chart)),
    ...plainLayouts(tree, plain),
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
  return [...groupBy(dirs, dirname)].map(([place, siblings]) => ({
    place,
    environments: Object.fromEntries(siblings.map((dir) => [dnsLabel(basename(dir)), [dir]])),
  }));
}

function chartLayout(tree: Tree, chart: string): Layout {
  const beside = [chart, `${chart}/values`].map(posix.normalize);
  const environments = tree.named(/\.ya?ml$/).flatMap((file) => {
    const name = basename(file).replace(/^values[-._]|([-._]values)?\.ya?ml$/g, '');
    const isValues = beside.includes(dirname(file)) && /values/.test(file) && environmentIn(name);
    return isValues ? [[dnsLabel(name), { chart, values: [file] }] as [string, Chart]] : [];
  });
  return { place: chart, common: { chart }, environments: Object.fromEntries(environments) };
}

function plainLayouts(tree: Tree, files: string[]): Layout[] {
  const workloads = files.filter((file) => WORKLOAD.test(tree.read(file)));
  const dirs = [...new Set(workloads.map(dirname))];
  const environments = dirs.filter((dir) => environmentIn(basename(dir)));
  // Folders side by side, as backend and frontend, belong together.
  const parents = dirs.map(dirname).filter((parent, index, all) => parent !== '.' && all.indexOf(parent) !== index);
  const isManifest = (text: string) =>
    /^kind:/m.test(text) && /^metadata:/m.test(text) && !/^apiVersion: *skaffold/m.test(text);
  const folder = (place: string): Layout => {
    const own = files.filter((file) => (place === '.' ? !file.includes('/') : isUnder(file, place)));
    const manifests = own.filter((file) => isManifest(tree.read(file)));
    const variants = groupBy(manifests, (file) => environmentIn(posix.relative(place, file)) ?? '');
    const shared = variants.get('') ?? [];
    variants.delete('');
    // A folder that holds source too, as the project's own does, has its manifests named one by one.
    const isPure =
      place !== '.' &&
      !tree.files.some((file) => isUnder(file, place) && /(^|\/)(Dockerfile|package\.json)$/.test(file));
    if (variants.size === 0 && isPure) return single(place);
    return {
      place,
      common: shared.some((file) => workloads.includes(file)) ? shared : undefined,
      environments: Object.fromEntries(
        [...variants].map(([name, own]) => [name, [...without(tree, shared, own), ...own]]),
      ),
    };
  };
  return [...bySiblings(environments), ...[...new Set([...parents, ...dirs])].map(folder), ...workloads.map(single)];
}

/** `shared`, less the files that `variants` stand in for. */
function without(tree: Tree, shared: string[], variants: string[]): string[] {
  const objectsIn = (file: string) =>
    tree
      .read(file)
      .split(/^---/m)
      .flatMap((text) => {
        const kind = /^kind: *(\S+)/m.exec(text)?.[1];
        return kind ? `${kind}/${/^metadata:[\s\S]*?[\s{]name: *([^\s,}]+)/m.exec(text)?.[1]}` : [];
      });
  const replaced = new Set(variants.flatMap(objectsIn));
  return shared.filter((file) => !objectsIn(file).some((object) => replaced.has(object)));
}
