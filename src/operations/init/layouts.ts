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

/** One way to read manifests. `common` is for each environment that has none of its own. `unused` may be values of its chart. */
export type Layout = { place: string; common?: Sources; environments: Record<string, Sources>; unused?: string[] };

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
  const examples = findExamples(tree);
  const plain = plainFiles(tree).filter((file) => !file.endsWith('.json') && !examples.includes(file));

  return [
    ...bySiblings(overlays),
    ...tops.filter((dir) => !overlays.includes(dir)).map(single),
    ...charts
      .filter((chart) => !charts.some((outer) => outer !== chart && isUnder(chart, outer)))
      .map((chart) => chartLayout(tree, chart, charts)),
    ...plainLayouts(tree, plain).map((layout) => withoutExamples(tree, layout, examples)),
  ];
}

/** Those that belong to no chart or kustomization. */
function plainFiles(tree: Tree): string[] {
  const packages = [...tree.named(/^Chart\.yaml$/), ...tree.named(KUSTOMIZATION)].map(dirname);
  return tree.named(/\.(ya?ml|json)$/).filter((file) => !packages.some((folder) => isUnder(file, folder)));
}

/** Manifests that are there to be copied and filled in. A workflow-template.yaml is none, unless it holds a Secret. */
export const findExamples = (tree: Tree) =>
  plainFiles(tree).filter((file) => {
    const [, before] = /(^|[-_.])(example|sample|template|tmpl|tpl|dist)[-_.]/i.exec(basename(file)) ?? [];
    const kind = before === '.' ? /\bkind"?:/ : /\bkind"?: *["']?Secret\b/;
    return before !== undefined && kind.test(tree.read(file));
  });

/** A folder that holds an example is replaced by its other entries. */
function withoutExamples(tree: Tree, { place, common, environments }: Layout, examples: string[]): Layout {
  const expand = (path: string): string[] => {
    if (!examples.some((example) => isUnder(example, path))) return [path];
    return examples.includes(path) ? [] : entriesIn(tree, path).flatMap(expand);
  };
  const of = (sources: Sources) => (Array.isArray(sources) ? sources.flatMap(expand) : sources);
  const own = Object.entries(environments).map(([name, sources]) => [name, of(sources)]);
  return { place, common: common && of(common), environments: Object.fromEntries(own) };
}

/** The files and folders directly in `folder` that may hold manifests. */
export function entriesIn(tree: Tree, folder: string): string[] {
  const inside = tree.named(/^[^.].*\.(ya?ml|json)$/).filter((file) => file !== folder && isUnder(file, folder));
  return [...new Set(inside.map((file) => posix.join(folder, posix.relative(folder, file).split('/')[0] ?? '')))];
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

function chartLayout(tree: Tree, chart: string, charts: string[]): Layout {
  const parent = dirname(chart);
  // Beside several charts, a file may be any one's.
  const isAlone = charts.every((other) => isUnder(other, chart) || !isUnder(other, parent));
  const environmentOf = (file: string) => {
    const home = isUnder(file, chart) ? chart : isAlone && isUnder(file, parent) ? parent : undefined;
    if (!home || !/values/.test(file)) return undefined;
    const folders = posix.relative(home, file).split('/').slice(0, -1);
    if (!folders.every((one) => /^(values|envs|environments)$/.test(one) || environmentIn(one))) return undefined;
    const stem = basename(file).replace(/^values[-._](?!ya?ml$)|([-._]values)?\.ya?ml$/g, '');
    const name = ['values', basename(chart)].includes(stem) ? folders.findLast(environmentIn) : stem;
    return name && environmentIn(name) && dnsLabel(name);
  };
  const isNear = (file: string) =>
    isUnder(file, chart)
      ? !/^((Chart|values|requirements)\.yaml$|(templates|crds|charts|files|ci)\/)/.test(posix.relative(chart, file))
      : !charts.some((other) => isUnder(file, other)) &&
        ((parent !== '.' && isUnder(file, parent)) || /values/.test(file));
  const near = tree.named(/^[^.].*\.ya?ml$/).filter((file) => isNear(file) && !/^apiVersion:/m.test(tree.read(file)));
  const used = new Map<string, string>();
  for (const file of near) {
    const name = environmentOf(file);
    if (name) used.set(name, file);
  }
  return {
    place: chart,
    common: { chart },
    environments: Object.fromEntries([...used].map(([name, file]) => [name, { chart, values: [file] }])),
    unused: near.filter((file) => ![...used.values()].includes(file) && (chart !== '.' || /values/.test(file))),
  };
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
