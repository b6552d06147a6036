import { Document, isMap, visit } from 'yaml';
import { type Existing, isProduction } from './existing.js';
import type { ImageEntry } from './images.js';

type EnvironmentEntries = Record<string, Record<string, unknown>>;

const HINTS = ` context: NAME         # without it, whichever kubeconfig context is current
 git: { push: true }   # commits each bump`;

export function newEnvironments(name: string, health: string): EnvironmentEntries {
  const common = (namespace: string) => ({
    namespace,
    manifests: 'deploy',
    verify: [{ http: { service: name, port: 80, path: health } }],
  });
  return {
    staging: common(`${name}-staging`),
    production: common(`${name}-production`),
    review: common(`${name}-pr-\${PR}`),
  };
}

export function existingEnvironments(project: string, { environments }: Existing): EnvironmentEntries {
  return Object.fromEntries(
    environments.map(({ name, source, namespace }) => {
      // Two environments in one namespace would overwrite each other.
      const own = { namespace: namespace ?? (environments.length > 1 ? `${project}-${name}` : undefined) };
      if (source.source !== 'chart')
        return [name, { ...own, manifests: source.source === 'path' ? source.path : undefined }];
      const values = source.values.length > 0 ? source.values : undefined;
      return [name, { ...own, manifests: { chart: source.chart, values }, delivery: 'helm' }];
    }),
  );
}

/** The environment that a bare `ship` means: never production, unless that is all there is. */
export function mainEnvironment(names: string[]): string {
  return names.find((name) => /^stag/.test(name)) ?? names.find((name) => !isProduction(name)) ?? names[0] ?? '';
}

export function configText(name: string, images: ImageEntry[], entries: EnvironmentEntries): string {
  const names = Object.keys(entries);
  const main = mainEnvironment(names);
  const marks = (one: string) =>
    isProduction(one) ? { confirm: true } : names.length > 1 && one === main ? { default: true } : {};
  const environments = Object.fromEntries(names.map((one) => [one, { ...marks(one), ...entries[one] }]));
  const document = new Document(
    { name, images: images.length > 0 ? images : undefined, environments },
    { aliasDuplicateObjects: false },
  );
  visit(document, {
    Seq(_key, list) {
      list.flow = !list.items.some(isMap);
    },
  });
  const first = document.getIn(['environments', main]);
  if (isMap(first)) first.comment = HINTS;
  return document.toString({ lineWidth: 0, flowCollectionPadding: false });
}
