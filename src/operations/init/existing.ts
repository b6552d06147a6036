import { posix } from 'node:path';
import { parseDocument } from 'yaml';
import type { ManifestSource } from '../../config/project.js';
import { type KubeObject, keyOf } from '../../kubernetes/objects/object.js';
import { findImages } from '../../manifests/images.js';
import { render } from '../../manifests/render.js';
import { groupBy, isRecord } from '../../system/data.js';
import { failureOf } from '../../system/errors.js';
import { someOf } from '../../system/quantities.js';
import { type Dockerfile, dockerfileFor, isOfficial, repositoryOf } from './images.js';
import { entriesIn, findLayouts, KUSTOMIZATION, type Layout, type Sources, serviceOf, WORKLOADS } from './layouts.js';
import { dnsLabel, isProduction, ONLY } from './names.js';
import { isUnder, type Tree } from './tree.js';

const MOST_TRIES = 8;

/** A release's keys for one environment, as in ship.yaml. */
export type Entry = { manifests: Sources; namespace?: string } & Record<string, unknown>;

/** `objects` are those of all its environments, as far as they render. */
export type Release = { name: string; needs?: string[]; entries: Record<string, Entry>; objects: KubeObject[] };

/** `environments` holds what each has for all releases. */
export type Existing = { environments: Record<string, Record<string, unknown>>; releases: Release[]; notes: string[] };

type Inspected = Layout & { name: string; objects: Map<Sources, KubeObject[]> };

const allOf = ({ objects }: Inspected) => [...objects.values()].flat();

/** The first layout that renders. If none does, the likeliest is kept: new manifests beside the user's own would be worse. */
export async function findExisting(
  tree: Tree,
  project: string,
  dockerfiles: Dockerfile[],
): Promise<Existing | undefined> {
  const layouts = findLayouts(tree);
  const [likeliest] = layouts;
  if (!likeliest) return undefined;
  const problems: string[] = [];
  const firstOf = async (some: Layout[], name: string) => {
    for (const layout of some.slice(0, MOST_TRIES)) {
      try {
        return await inspect(tree, layout, name);
      } catch (error) {
        problems.push(`${layout.place} does not render: ${failureOf(error).message}`);
      }
    }
    return undefined;
  };

  const first = (await firstOf(layouts, project)) ?? { ...likeliest, name: project, objects: new Map() };
  const services: Inspected[] = [];
  if (serviceOf(first.place)) {
    for (const [name, own] of groupBy(layouts, ({ place }) => serviceOf(place) ?? '')) {
      const isInside = own.every(({ place }) => services.some((other) => isUnder(place, other.place)));
      const service = name && !isInside ? await firstOf(own, dnsLabel(name)) : undefined;
      // The same objects again are another way to install the service, not another service.
      const taken = new Set(services.flatMap(allOf).map(keyOf));
      if (service && !allOf(service).some((object) => taken.has(keyOf(object)))) services.push(service);
    }
  }
  const chosen = services.length > 1 ? services : [first];
  const parts = services.length > 1 ? services : await byService(tree, first, dockerfiles);

  const read = chosen.flatMap(({ common, environments }) =>
    [common ?? [], ...Object.values(environments)].flatMap(pathsOf),
  );
  const isRead = (place: string) => read.some((path) => isUnder(place, path) || isUnder(path, place));
  const left = [...new Set(layouts.map(({ place }) => place))].filter((place) => !isRead(place));
  const outermost = left.filter((place) => !left.some((other) => other !== place && isUnder(place, other)));
  const values = chosen.flatMap(({ environments }) => Object.values(environments).flatMap(valuesOf));
  const unused = [...new Set(chosen.flatMap((layout) => layout.unused ?? []))].filter((file) => !values.includes(file));
  const notes = [
    `The manifests are those in ${someOf(chosen.map(({ place }) => place))}.`,
    ...new Set(problems),
    ...(outermost.length > 0 ? [`Left out: the manifests in ${someOf(outermost, 12)}.`] : []),
    ...(unused.length > 0
      ? [`Left out: ${someOf(unused, 12)}. If the chart is installed with one, add it under \`values\`.`]
      : []),
  ];
  return { ...byEnvironment(project, parts), notes };
}

const valuesOf = (sources: Sources) => (Array.isArray(sources) ? [] : (sources.values ?? []));
const pathsOf = (sources: Sources) => (Array.isArray(sources) ? sources : [String(sources.chart)]);

export async function objectsOf({ dir }: Tree, written: Sources, release: string): Promise<KubeObject[]> {
  const sources: ManifestSource[] = Array.isArray(written)
    ? written.map((path) => ({ source: 'path', path }))
    : [{ source: 'chart', values: [], set: {}, ...written }];
  const delivery = Array.isArray(written) ? 'none' : 'helm';
  return (await render({ sources, dir, namespace: 'default', release, delivery })).map(({ object }) => object);
}

async function inspect(tree: Tree, layout: Layout, name: string): Promise<Inspected> {
  const objects = new Map<Sources, KubeObject[]>();
  const add = async (sources: Sources) => {
    const found = await objectsOf(tree, sources, name);
    if (new Set(found.map(keyOf)).size < found.length) throw new Error('it defines an object twice');
    objects.set(sources, found);
  };
  await Promise.all(Object.values(layout.environments).map(add));
  // A chart may render only with an environment's values.
  if (layout.common) await add(layout.common).catch((error: unknown) => objects.size > 0 || Promise.reject(error));
  return { ...layout, common: layout.common && objects.has(layout.common) ? layout.common : undefined, name, objects };
}

/** As the manifests write them, those of workloads' main containers first. */
export function imagesIn(objects: KubeObject[]): string[] {
  const found = objects.filter(({ kind }) => kind !== 'Pod').flatMap(findImages);
  const main = found.filter(({ path }) => path.at(-3) === 'containers');
  return [...new Set([...main, ...found].map(({ reference }) => reference))];
}

/** A release for each service, where each has files of its own and they share no configuration. Otherwise the whole. */
async function byService(tree: Tree, whole: Inspected, dockerfiles: Dockerfile[]): Promise<Inspected[]> {
  if (!Array.isArray(whole.common) || Object.keys(whole.environments).length > 0) return [whole];
  const isService = (image: string) =>
    dockerfiles.length > 0 ? dockerfileFor(image, dockerfiles) : !isOfficial(image);
  const servicesIn = (part: Inspected) => new Set(imagesIn(allOf(part)).filter(isService).map(repositoryOf)).size;
  if (servicesIn(whole) < (dockerfiles.length > 0 ? 2 : 3)) return [whole];

  const nameOf = (path: string) =>
    dnsLabel(
      serviceOf(
        path.replace(/([-._](deployment|dep|statefulset|service|svc|ingress|config(map)?|hpa))?\.ya?ml$/, ''),
      ) ?? '',
    );
  const groups = groupBy(
    whole.common.flatMap((path) => partsOf(tree, path)),
    nameOf,
  );
  const parts = await Promise.all(
    [...groups].map(([name, common]) => inspect(tree, { place: whole.place, common, environments: {} }, name)),
  ).catch(() => []);
  const standsAlone = (part: Inspected) => {
    const others = JSON.stringify(parts.filter((other) => other !== part).flatMap(allOf));
    const data = allOf(part).filter(({ kind }) => /^(ConfigMap|Secret|PersistentVolumeClaim|Namespace)$/.test(kind));
    return (
      allOf(part).some(({ kind }) => WORKLOADS.includes(kind)) &&
      !data.some(({ metadata }) => others.includes(`"${metadata.name}"`))
    );
  };
  const isExact =
    parts.flatMap(allOf).length === allOf(whole).length &&
    parts.reduce((sum, part) => sum + servicesIn(part), 0) === servicesIn(whole);
  return parts.length > 1 && isExact && parts.every(standsAlone) ? parts : [whole];
}

/** A folder's entries, or the resources of a kustomization that only lists them. */
function partsOf(tree: Tree, path: string): string[] {
  const kustomization = tree.named(KUSTOMIZATION).find((file) => posix.dirname(file) === path);
  if (kustomization) {
    const value: unknown = parseDocument(tree.read(kustomization)).toJS();
    const { apiVersion: _version, kind: _kind, resources, ...rest } = isRecord(value) ? value : {};
    if (!Array.isArray(resources) || Object.values(rest).some(Boolean)) return [path];
    const paths = resources.map((one) => posix.join(path, String(one)));
    return paths.length === 1 ? paths.flatMap((one) => partsOf(tree, one)) : paths;
  }
  const entries = entriesIn(tree, path);
  return entries.length > 0 ? entries : [path];
}

function byEnvironment(project: string, parts: Inspected[]): Omit<Existing, 'notes'> {
  const named = [...new Set(parts.flatMap(({ environments }) => Object.keys(environments)))];
  const hasTrial = named.every(isProduction) && parts.some(({ common }) => common);
  const names = named.length === 0 ? [ONLY] : hasTrial ? ['dev', ...named] : named;
  const releases = parts.map((part): Release => {
    const entries = names.flatMap((name) => {
      const manifests = part.environments[name] ?? part.common;
      if (!manifests) return [];
      const more = Array.isArray(manifests)
        ? { namespace: usualNamespace(part.objects.get(manifests) ?? []) }
        : { delivery: 'helm' };
      return [[name, { manifests, ...more }] as const];
    });
    return { name: part.name, entries: Object.fromEntries(entries), objects: allOf(part) };
  });
  // Two environments in one namespace would overwrite each other.
  const environments = names.map((name) => [name, { namespace: names.length > 1 ? `${project}-${name}` : undefined }]);
  return { environments: Object.fromEntries(environments), releases };
}

function usualNamespace(objects: KubeObject[]): string | undefined {
  const groups = groupBy(
    objects.flatMap(({ metadata }) => metadata.namespace ?? []),
    (namespace) => namespace,
  );
  return [...groups].sort(([, a], [, b]) => b.length - a.length)[0]?.[0];
}
