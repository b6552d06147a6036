import { posix } from 'node:path';
import { stringify } from 'yaml';
import { isRecord, valueAt } from '../../system/data.js';
import { usage } from '../../system/errors.js';
import { type Entry, type Existing, objectsOf, type Release } from './existing.js';
import {
  BUILD_IT,
  type Fields,
  fieldsOf,
  filled,
  isTemplated,
  type Lose,
  listOf,
  parsePlain,
  TEMPLATE,
} from './helmfile-yaml.js';
import type { Chart } from './layouts.js';
import { dnsLabel, ONLY } from './names.js';
import type { NewFiles } from './template.js';
import type { Tree } from './tree.js';

/** Keys for what ship does anyway, or that only select releases. */
const NEEDLESS =
  /^(wait(ForJobs)?|atomic|cleanupOnFail|createNamespace|labels|commonLabels|missingFileHandler|templates)$/;

const loseKeys = (rest: Fields, lose: Lose) => {
  for (const key of Object.keys(rest)) if (!NEEDLESS.test(key)) lose(key);
};

/** The releases of a helmfile, as far as they are plain YAML. `files` hold their inline values; `lost` is all the rest. */
export async function readHelmfile(tree: Tree): Promise<(Existing & { files: NewFiles; lost: string[] }) | undefined> {
  const [file, ...others] = tree.files.filter((path) => /(^|\/)helmfile(\.d\/[^/]+)?\.ya?ml(\.gotmpl)?$/.test(path));
  if (!file) return undefined;
  const lost = new Set(others.map((other) => `the helmfile ${other}`));
  const lose = (what: string) => void lost.add(what);
  const {
    releases: written,
    environments: declared,
    repositories,
    helmDefaults,
    ...rest
  } = parsePlain(tree.read(file), file, lose);
  loseKeys(rest, lose);
  const { kubeContext, timeout, ...otherDefaults } = fieldsOf(helmDefaults);
  loseKeys(otherDefaults, (key) => lose(`helmDefaults.${key}`));

  const environments: Existing['environments'] = {};
  const names = Object.keys(fieldsOf(declared));
  for (const name of names.length > 0 ? names : [ONLY]) {
    const own = valueAt(declared, [name]) ?? {};
    if (!isRecord(own)) lose(`environments.${name}, which is not a map`);
    const { kubeContext: context = kubeContext, ...more } = fieldsOf(own);
    loseKeys(more, (key) => lose(`environments.${name}.${key}`));
    if (isTemplated(context)) lose('kubeContext, which is a template');
    environments[name] = { context: isTemplated(context) ? undefined : filled(context ?? undefined, name, '') };
  }

  const files: NewFiles = {};
  const all = listOf(written).map(fieldsOf);
  const keyOf = ({ name, namespace }: Fields) =>
    dnsLabel(all.filter((other) => other.name === name).length > 1 ? `${namespace}-${name}` : String(name));
  const place = { tree, dir: posix.dirname(file), repositories: listOf(repositories).map(fieldsOf), files };
  const releases: Release[] = [];
  for (const [index, { needs, ...fields }] of all.entries()) {
    const name = keyOf(fields);
    const loseOwn = (what: string) => lose(`${isTemplated(fields.name) ? `release ${index + 1}` : name}: ${what}`);
    const entries = Object.keys(environments).flatMap((environment) => {
      const own = filled({ timeout, ...fields }, environment, String(fields.name));
      const entry = entryOf(own, name, place, loseOwn);
      return entry ? [[environment, entry] as const] : [];
    });
    const manifests = entries[0]?.[1].manifests as Chart | undefined;
    if (!manifests) continue;
    // Only a chart of this repository can hold an image that is built here.
    const isLocal = typeof manifests.chart === 'string' && tree.has(manifests.chart);
    const onDisk = { ...manifests, values: manifests.values?.filter((path) => !files[path]) ?? [] };
    const objects = isLocal ? await objectsOf(tree, onDisk, name).catch(() => []) : [];
    const needed = listOf(needs).map((need) => {
      const [last, namespace] = String(need).split('/').reverse();
      return keyOf({ name: last, namespace: namespace ?? fields.namespace });
    });
    releases.push({ name, needs: needed, entries: Object.fromEntries(entries), objects });
  }
  for (const release of releases) {
    const isThere = (need: string) => releases.some(({ name }) => name === need);
    for (const need of release.needs ?? []) if (!isThere(need)) lose(`${release.name}: that it needs ${need}`);
    release.needs = release.needs?.filter(isThere);
  }
  if (releases.length === 0)
    throw usage(
      `${file} has no release in plain YAML. Not read:\n${[...lost].map((what) => `  ${what}`).join('\n')}`,
      BUILD_IT,
    );
  return { environments, releases, files, lost: [...lost], notes: [`The releases are those of ${file}.`] };
}

type Place = { tree: Tree; dir: string; repositories: Fields[]; files: NewFiles };

function entryOf(fields: Fields, key: string, place: Place, lose: Lose): Entry | undefined {
  const {
    name,
    namespace,
    chart: _chart,
    version: _version,
    kubeContext,
    installed,
    condition,
    timeout,
    ...more
  } = fields;
  const { values, secrets, set, setString, ...rest } = more;
  // A guess at any of these would install the wrong thing, or in the wrong place.
  const unknown = ['name', 'namespace', 'chart', 'version', 'kubeContext', 'installed'].find((one) =>
    isTemplated(fields[one]),
  );
  const chart = chartOf(fields, place);
  const why =
    (unknown && `its ${unknown} is a template`) ||
    (installed === false && 'it is not installed') ||
    (condition && 'it has a condition') ||
    (!chart && 'its chart was not found');
  if (why || !chart) return void lose(`all of it, as ${why}`);
  loseKeys(rest, lose);

  const paths = [...listOf(values), ...listOf(secrets)].flatMap((value) => valuesFile(value, key, place, lose) ?? []);
  const settings = [...listOf(set), ...listOf(setString).map((one) => ({ ...fieldsOf(one), isString: true }))].flatMap(
    (one) => {
      const { name: path, value, isString } = fieldsOf(one);
      if (typeof value === 'string' && !isTemplated(one)) return [[path, isString ? value : asHelmSets(value)]];
      return lose(`set ${path}`) ?? [];
    },
  );
  return {
    release: name === key ? undefined : name,
    context: kubeContext,
    namespace: namespace === undefined ? undefined : String(namespace),
    manifests: {
      chart,
      ...(paths.length > 0 && { values: paths }),
      ...(settings.length > 0 && { set: Object.fromEntries(settings) }),
    },
    delivery: 'helm',
    deadline: Number(timeout) > 0 ? `${timeout}s` : undefined,
  };
}

/** `helm --set` knows booleans and whole numbers, and takes all else for text. */
const asHelmSets = (text: string) =>
  /^(true|false|0|-?[1-9]\d{0,14})$/i.test(text) ? JSON.parse(text.toLowerCase()) : text;

function chartOf({ chart, version: given }: Fields, { tree, dir, repositories }: Place): Chart['chart'] | undefined {
  if (typeof chart !== 'string') return undefined;
  const version = given === undefined ? undefined : String(given);
  const local = posix.join(dir, chart);
  if (tree.has(`${local}/Chart.yaml`) || (local.endsWith('.tgz') && tree.has(local))) return local.replace(/\/$/, '');
  const [alias, ...path] = chart.split('/');
  const { url, oci } = repositories.find(({ name }) => name === alias) ?? {};
  if (isTemplated(url)) return undefined;
  const address = oci ? `oci://${String(url).replace(/^oci:\/\//, '')}/${path.join('/')}` : chart;
  if (address.startsWith('oci://'))
    return { repository: posix.dirname(address), name: posix.basename(address), version };
  return /^https?:/.test(String(url)) ? { repository: String(url), name: path.join('/'), version } : undefined;
}

/** Inline values get a file, so that they keep their types and their place in the order. */
function valuesFile(value: unknown, release: string, { tree, dir, files }: Place, lose: Lose): string | undefined {
  if (!isRecord(value)) {
    const path = posix.join(dir, String(value));
    if (isTemplated(path) || path.endsWith('.gotmpl'))
      return void lose(`the values ${path.replace(TEMPLATE, '{{…}}')}, a template`);
    return tree.has(path) ? path : void lose(`the values ${path}, which do not exist`);
  }
  const plain = (map: Fields, at: string): Fields =>
    Object.fromEntries(
      Object.entries(map).flatMap(([key, item]) => {
        if (isRecord(item) && !isTemplated(key)) return [[key, plain(item, `${at}${key}.`)]];
        return isTemplated([key, item]) ? (lose(`the value ${at}${key}, a template`) ?? []) : [[key, item]];
      }),
    );
  const text = stringify(plain(value, ''), { version: '1.1' });
  for (let number = 1; ; number++) {
    const path = posix.join(dir, 'ship-values', `${release}${number > 1 ? `-${number}` : ''}.yaml`);
    files[path] ??= text;
    if (files[path] === text) return path;
  }
}
