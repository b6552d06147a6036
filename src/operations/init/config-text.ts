import { posix } from 'node:path';
import { Document, isMap, visit } from 'yaml';
import { fullRepository } from '../../image/image.js';
import { groupBy, isRecord } from '../../system/data.js';
import { type Existing, imagesIn, type Release } from './existing.js';
import { type ImageEntry, repositoryOf } from './images.js';
import { isProduction, ONLY, trialEnvironment } from './names.js';
import { namespacesOf } from './requirements.js';

type Fields = Record<string, unknown>;
type Body = {
  defaults?: Fields;
  images?: unknown[];
  releases?: Record<string, Fields>;
  environments: Record<string, Fields>;
};

const HINTS = ` context: NAME         # without it, whichever kubeconfig context is current
 git: { push: true }   # commits each bump`;

const mapValues = <From, To>(map: Record<string, From>, change: (value: From, key: string) => To) =>
  Object.fromEntries(Object.entries(map).map(([key, value]) => [key, change(value, key)]));
const changeText = (value: unknown, change: (text: string) => string) =>
  JSON.parse(JSON.stringify(value, (_key, item) => (typeof item === 'string' ? change(item) : item)));
/** `${NAME}` from the user's files is text, not a variable of ship.yaml. */
const literal = <Value>(value: Value): Value =>
  changeText(value, (text) => text.replace(/\$\{\w+(:-[^}]*)?\}/g, '$$$&'));

export function newConfig(name: string, images: ImageEntry[], health: string): Body {
  const common = (namespace: string) => ({
    namespace,
    manifests: 'deploy',
    verify: [{ http: { service: name, port: 80, path: health } }],
  });
  const environments = {
    staging: common(`${name}-staging`),
    production: common(`${name}-production`),
    review: common(`${name}-pr-\${PR}`),
  };
  return { images, environments };
}

export function existingConfig(project: string, given: ImageEntry[], { environments, releases }: Existing): Body {
  const entriesOf = ({ entries }: Release): Record<string, Fields> =>
    mapValues(literal(entries), ({ manifests, ...rest }) => ({
      ...rest,
      manifests: Array.isArray(manifests) && manifests.length === 1 ? manifests[0] : manifests,
    }));
  const [only] = releases;
  if (only && releases.length === 1) {
    const release = only.name === project ? undefined : only.name;
    const own = mapValues(entriesOf(only), (entry, name) => ({ release, ...environments[name], ...entry }));
    return { images: literal(given), environments: own };
  }

  const named = given.map((image) => ({ name: posix.basename(image.repository), ...literal(image) }));
  const images = factor(
    named.map(({ name, ...image }) => [name, image]),
    '{name}',
  );
  const imagesOf = ({ objects }: Release) => {
    const used = imagesIn(objects).map((one) => fullRepository(repositoryOf(one)));
    const uses = ({ repository, match = [repository] }: ImageEntry) =>
      match.some((one) => used.includes(fullRepository(one)));
    return named
      .filter((_image, index) => uses(given[index] as ImageEntry))
      .map(({ name }) => ({ name, ...images.own[name] }));
  };

  const entries = releases.map(entriesOf);
  const shared = mapValues(environments, (environment, name) => {
    const [namespace, ...others] = new Set(entries.flatMap((own) => (own[name] ? [own[name].namespace] : [])));
    if (!namespace || others.length > 0) return environment;
    for (const own of entries) delete own[name]?.namespace;
    return { ...environment, namespace };
  });
  const byRelease = releases.map(({ name }, index) => ({
    name,
    ...factor(Object.entries(entries[index] ?? {}), '{env}', true),
  }));
  // An environment's own keys would win over `defaults`.
  const isFree = (key: string) => !Object.values(shared).some((environment) => environment[key]);
  const all = factor(
    byRelease.map(({ name, common }) => [name, common]),
    '{release}',
    false,
    (key) => isFree(key) && !byRelease.some(({ own }) => Object.values(own).some((entry) => key in entry)),
  );
  const filledIn = (map: object) => (Object.keys(map).length > 0 ? map : undefined);
  const written = releases.map((release, index) => {
    const own = Object.keys(environments).map((name) => [
      name,
      name in release.entries && filledIn(byRelease[index]?.own[name] ?? {}),
    ]);
    const differing = Object.fromEntries(own.filter(([, entry]) => entry !== undefined));
    const rest = { images: filledIn(imagesOf(release)), environments: filledIn(differing) };
    return [release.name, { needs: filledIn(release.needs ?? []), ...all.own[release.name], ...rest }];
  });
  return {
    defaults: filledIn({ ...all.common, ...(filledIn(images.common) && { image: images.common }) }) as
      | Fields
      | undefined,
    releases: Object.fromEntries(written),
    environments: shared,
  };
}

/**
 * Takes out of named entries what most have alike, once `placeholder` stands for each one's name.
 * With `allAlike`, only what all have alike, which for one entry is everything as it is.
 */
function factor(entries: [string, Fields][], placeholder: string, allAlike = false, may = (_key: string) => true) {
  const own = Object.fromEntries(entries.map(([name, entry]) => [name, { ...entry }]));
  const common: Fields = {};
  // Maps merge, so an entry can only override a map whose every key it has.
  const replaces = (over: unknown, under: unknown): boolean =>
    over !== undefined &&
    (!isRecord(over) || !isRecord(under) || Object.keys(under).every((key) => replaces(over[key], under[key])));
  const general = (name: string, value: unknown) =>
    changeText(value, (text) =>
      text.split(new RegExp(`(?<![a-z0-9{])${name.replace(/\W/g, '\\$&')}(?![a-z0-9}])`)).join(placeholder),
    );
  for (const key of Object.keys(entries[0]?.[1] ?? {}).filter(may)) {
    if (entries.some(([, entry]) => entry[key] === undefined)) continue;
    const forms = entries.flatMap(([name, entry]) =>
      [...new Set([entry[key], general(name, entry[key])].map((value) => JSON.stringify(value)))].map((form) => ({
        name,
        form,
      })),
    );
    const [form = '', alike = []] =
      [...groupBy(forms, (one) => one.form)].sort(([, a], [, b]) => b.length - a.length)[0] ?? [];
    const value: unknown = JSON.parse(form);
    if (alike.length < (allAlike ? entries.length : 2) || !entries.every(([, entry]) => replaces(entry[key], value)))
      continue;
    common[key] = value;
    for (const { name } of alike) delete own[name]?.[key];
  }
  return { common, own };
}

/** The environments that would overwrite another, were the wrong kubeconfig context current. */
export function needingContext(body: Body): string[] {
  const names = Object.keys(body.environments);
  const overlap = (one: string[], other: string[]) =>
    one.length === 0 || other.length === 0 || one.some((namespace) => other.includes(namespace));
  return names.filter(
    (name) =>
      !body.environments[name]?.context &&
      names.some((other) => other !== name && overlap(namespacesOf(body, name), namespacesOf(body, other))),
  );
}

/** `lost` is what ship.yaml lacks of the file that it was made from. */
export function configText(name: string, body: Body, lost: string[] = []): string {
  const texts: string[] = [];
  JSON.stringify(body, (key, item) => {
    if (/^(manifests|values|namespace|context)$/.test(key))
      texts.push(...[item].flat().filter((one) => typeof one === 'string'));
    return item;
  });
  const names = Object.keys(body.environments);
  // Manifests without an environment's name may still say that they are production's.
  const isLive = names.join() === ONLY && texts.some(isProduction);
  const entries = isLive ? { production: body.environments[ONLY] ?? {} } : body.environments;
  const main = trialEnvironment(Object.keys(entries));
  const unplaced = needingContext(body);
  const environments = mapValues(entries, (entry, one) => ({
    ...((isProduction(one) || (!main && one !== 'local')) && { confirm: true }),
    ...(names.length > 1 && one === main && { default: true }),
    ...entry,
    ...(unplaced.includes(one) && { context: `FILL-IN-${one}` }),
  }));
  const images = body.images?.length ? body.images : undefined;
  const document = new Document({ name, ...body, images, environments }, { aliasDuplicateObjects: false });
  visit(document, {
    Seq(_key, list) {
      list.flow = !list.items.some(isMap);
    },
  });
  const releases = document.get('releases');
  for (const { key, value } of isMap(releases) ? releases.items : [])
    if (isMap(value)) value.flow = `${key}${value}`.length < 100;
  const first = document.getIn(['environments', main ?? Object.keys(entries)[0]]);
  if (isMap(first) && first.items.length > 0 && !first.has('context')) first.comment = HINTS;
  if (lost.length > 0) document.commentBefore = [' Not carried over:', ...lost.map((what) => ` - ${what}`)].join('\n');
  return document.toString({ lineWidth: 0, flowCollectionPadding: false });
}
