import { posix } from 'node:path';
import { parseDocument } from 'yaml';
import { filled } from '../../config/layers.js';
import { isKeyService } from '../../config/project.js';
import { isRecord, valueAt } from '../../system/data.js';
import { KUSTOMIZATION } from './layouts.js';
import { isProduction, trialEnvironment } from './names.js';
import { isUnder, type Tree } from './tree.js';

export type Program = 'helm' | 'kustomize' | 'kubectl' | 'cosign' | 'syft' | 'sops';

/** What a job for one environment must have. */
export type Requirements = {
  name: string;
  namespaces: string[];
  programs: Program[];
  /** Those that ship.yaml reads, other than CI's own. */
  variables: string[];
  /** Ship writes to the cluster itself. */
  applies: boolean;
  pushes: boolean;
  pushesElsewhere: boolean;
  opensPullRequests: boolean;
  movesAliases: boolean;
  signsKeyless: boolean;
};

/** `byHand`: `main` may be production, so no push deploys it. */
export type Jobs = { main: Requirements; byHand: boolean; production?: Requirements; review?: Requirements };

/** `config` is ship.yaml as written: CI's variables are not set where init runs. */
export function jobsOf(config: unknown, tree: Tree): Jobs {
  const names = Object.keys(valueAt(config, ['environments']) ?? {});
  const has = (name: string, key: string) => valueAt(config, ['environments', name, key]) === true;
  // Closing one pull request must not destroy what all of them share.
  const isPerPullRequest =
    names.includes('review') &&
    settingsOf(config, 'review').some(
      ([key, value]) => /^(namespace|release)$/.test(key) && /\$\{PR\b/.test(String(value)),
    );
  const lasting = names.filter((name) => name !== 'review');
  const unasked = lasting.filter((name) => !has(name, 'confirm') && !isProduction(name));
  const trial = trialEnvironment(unasked) ?? unasked.find((name) => has(name, 'default'));
  const main = trial ?? lasting.find((name) => name !== 'local') ?? names[0] ?? '';
  const production = trial && lasting.find(isProduction);
  const of = (name: string) => requirementsOf(config, name, tree);
  return {
    main: of(main),
    byHand: !trial,
    production: production ? of(production) : undefined,
    review: isPerPullRequest ? of('review') : undefined,
  };
}

/** Every key that holds for the environment, at any depth, with its value. An item of a list has the list's key. */
function settingsOf(value: unknown, environment: string, key = ''): [string, unknown][] {
  if (Array.isArray(value)) return value.flatMap((item) => settingsOf(item, environment, key));
  if (!isRecord(value)) return [[key, typeof value === 'string' ? value.replaceAll('{env}', environment) : value]];
  const inner = Object.entries(value).filter(([name]) => key !== 'environments' || name === environment);
  return [[key, value], ...inner.flatMap(([name, item]) => settingsOf(item, environment, name))];
}

/** Those that ship.yaml names for the environment. */
export function namespacesOf(config: unknown, environment: string): string[] {
  const releases = Object.entries(valueAt(config, ['releases']) ?? { [String(valueAt(config, ['name']))]: {} });
  const namespaces = releases.flatMap(([release, own]) => {
    const here = valueAt(own, ['environments', environment]);
    const layers = [here, own, valueAt(config, ['environments', environment]), valueAt(config, ['defaults'])];
    const namespace = here !== false && layers.map((layer) => valueAt(layer, ['namespace'])).find(Boolean);
    return namespace ? String(filled(namespace, { env: environment, release })) : [];
  });
  return [...new Set(namespaces)];
}

function requirementsOf(config: unknown, name: string, tree: Tree): Requirements {
  const own = settingsOf(config, name);
  const projects = Object.values(valueAt(config, ['releases']) ?? {}).filter((one) => typeof one === 'string');
  const settings = [...own, ...projects.flatMap((file) => settingsOf(parseDocument(tree.read(file)).toJS(), name))];
  const at = (...keys: string[]) => settings.flatMap(([key, value]) => (keys.includes(key) && value ? [value] : []));
  const textsAt = (...keys: string[]) => at(...keys).filter((value) => typeof value === 'string');
  const isOn = (key: string) => at(key).length > 0;

  const paths = textsAt('manifests', 'kustomize', 'values').map((path) => posix.join(path.replace(/\{.*/, '') || '.'));
  const files = tree.files.filter((file) => paths.some((path) => file.startsWith(path) || isUnder(file, path)));
  const holds = (pattern: RegExp) => files.some((file) => pattern.test(posix.basename(file)));
  const kustomizes = isOn('kustomize') || holds(KUSTOMIZATION);
  const signing = at('sign').map((sign) => String(valueAt(sign, ['key']) ?? ''));
  const needed: Record<Program, boolean> = {
    helm:
      isOn('chart') ||
      holds(/^Chart\.yaml$/) ||
      (kustomizes && tree.named(KUSTOMIZATION).some((file) => /^helmCharts:/m.test(tree.read(file)))),
    kustomize: kustomizes,
    kubectl: false,
    cosign: isOn('keyless') || [...signing, ...textsAt('requireSignature')].some(isKeyService),
    syft: textsAt('sbom', 'scanner', 'format').some((value) => value === 'syft' || value === 'spdx'),
    sops: files.some((file) => /^sops:/m.test(tree.read(file))),
  };
  const programs = (Object.keys(needed) as Program[]).filter(
    (one) => needed[one] || textsAt('run', 'command').includes(one),
  );

  const read = settings.flatMap(([key, value]) => {
    if (typeof value !== 'string') return [];
    if (key === 'env' && /^\w+$/.test(value)) return [value];
    return [...value.matchAll(/(?:(?<!\$)\$\{|^env:\/\/)(\w+)/g)].map(([, variable = '']) => variable);
  });
  const implied = [
    ...(signing.some((key) => key && !isKeyService(key)) ? ['COSIGN_PASSWORD'] : []),
    ...(needed.sops ? ['SOPS_AGE_KEY'] : []),
  ];
  const commitsOnly = textsAt('delivery').some((delivery) => delivery !== 'apply' && delivery !== 'helm');
  const pushesElsewhere = at('git').some((git) => valueAt(git, ['repository']));
  return {
    ...{ name, programs, pushesElsewhere },
    namespaces: namespacesOf(config, name),
    variables: [...new Set([...read, ...implied])].filter(
      (one) => !/^(PR|HOME|CI)$|^(SHIP|GITHUB|RUNNER|CI)_/.test(one),
    ),
    applies: !commitsOnly,
    pushes:
      !pushesElsewhere && (commitsOnly || isOn('git')) && !at('git').some((git) => valueAt(git, ['push']) === false),
    opensPullRequests: isOn('pullRequest'),
    movesAliases: isOn('aliases'),
    signsKeyless: isOn('keyless'),
  };
}
