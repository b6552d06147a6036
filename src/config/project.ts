import type { Failure } from '../system/errors.js';
import type { AsWritten } from './variables.js';

/** `ship.yaml` as one run sees it: one environment, variables read, defaults filled in. */
export type Project = {
  name: string;
  /** Absolute path of `ship.yaml`. */
  file: string;
  /** Its folder. Every relative path below starts here. */
  dir: string;
  images: ImageConfig[];
  sbom: SbomConfig;
  sign?: SignConfig;
  /** Severities by rule name. */
  lint: Record<string, Severity | 'off'>;
  /** Registry hosts, besides loopback, that may speak plain HTTP. */
  insecureRegistries: string[];
  environment: Environment;
  /** Absolute paths of all environments' manifests in this repository. They are no input of any image. */
  manifestPaths: string[];
  /** By key: a variable that is not set, and that this command may not need. Such a key does not hold its value. */
  unset?: Record<string, Failure | undefined>;
  /** Set where `ship.yaml` has `releases` or `clusters`. */
  entry?: Entry;
};

/** The place of one release, in one cluster, among the others. */
type Entry = {
  /** Its key under `releases`. */
  name: string;
  /** Also those that it needs through others. */
  needs: string[];
  wave: number;
  /** The one that lists it, with all of its `releases` in this environment. */
  project: { name: string; file: string; releases: readonly { name: string; needs: string[] }[] };
  contextAt: Pick<Failure, 'file' | 'line'>;
};

/** As `api`, or `api in eu`. */
export const labelOf = ({ entry, environment: { release, cluster } }: Project) =>
  `${entry?.name ?? release}${cluster ? ` in ${cluster}` : ''}`;

/** As `shop/staging/api`, where it is one of `releases`. */
export const listingOf = ({ entry, environment }: Project) =>
  entry?.project.releases.length ? [entry.project.name, environment.name, entry.name].join('/') : undefined;

/** What tells a release's document from the others of its environment. */
export const namesOf = ({ entry, environment: { release, cluster } }: Project) => ({
  name: entry?.name ?? release,
  cluster,
});

export type Environment = {
  name: string;
  release: string;
  context?: string;
  /** Its name in `clusters`. */
  cluster?: string;
  /** `stop`: releases that have passed stay when another fails. Absent: `undo`. */
  onFailure?: 'undo' | 'stop';
  /** Absent: the context's. */
  namespace?: string;
  manifests: ManifestSource[];
  delivery: 'apply' | 'helm' | 'argocd' | 'flux' | 'none';
  application?: string;
  /** The address of Argo CD's own API, which is then asked in place of its cluster. */
  argocd?: string;
  /** The kubeconfig context of the cluster that a controller deploys to, where that is not its own. */
  targetContext?: string;
  pipeline: string;
  deadlineMs: number;
  soakMs: number;
  /** The crash of a container at which the release fails. */
  restarts: number;
  /** Absent: the bump stays in memory. */
  git?: GitConfig;
  /** A deploy asks first, or needs `--yes`. */
  confirm: boolean;
  /** Globs for the source branches that it takes. Empty: any. */
  branches: string[];
  /** The public key, a file or `env://NAME`, by which the release's images must be signed. */
  requireSignature?: string;
  health: HealthRule[];
  /** `fail`: an object whose health ship cannot tell fails the release. Absent: `allow`. */
  unchecked?: 'allow' | 'fail';
  verify: Check[];
  /** Absent: no canary. */
  canary?: CanaryStage[];
  variables?: ManifestVariables;
  /** By the Secret's name, then by key. */
  secrets?: Record<string, Record<string, SecretValue>>;
  notify?: Notification[];
};

/** What `${NAME}` stands for in manifests and values files. */
export type ManifestVariables = Record<string, string | number | boolean>;

export type SecretValue = { env: string } | { file: string } | { run: string[] };

/** `on` are outcomes. `url` is a secret. */
export type Notification = { url: string; format: 'json' | 'slack'; on: string[] };

export type ManifestSource =
  | ({ source: 'path'; path: string } & KustomizeSettings)
  | ({
      source: 'chart';
      chart: string | RemoteChart;
      values: (string | { command: string[] })[];
      set: Record<string, string | number | boolean>;
    } & Capabilities)
  | { source: 'command'; command: string[] };

/** As kustomize's flags. Without `enableHelm`, it is on where a local kustomization has `helmCharts`. */
export type KustomizeSettings = { loadRestrictor?: 'rootOnly' | 'none'; enableHelm?: boolean };

/** What a chart is told of a cluster that is not asked. */
export type Capabilities = { kubeVersion?: string; apiVersions?: string[] };

export type RemoteChart = { repository: string; name: string; version?: string };

export type GitConfig = {
  push: boolean;
  repository?: string;
  branch?: string;
  pullRequest: boolean;
  /** Absent: told from the remote's address and the CI's variables. */
  forge?: 'github' | 'gitlab' | 'gitea';
  /** The Git server's API address, where it is not the usual one for its host. */
  api?: string;
};

export type HealthTest =
  { condition: string; status?: string; reason?: string } | { path: string; equals: string | number | boolean };
export type HealthRule = { kind: string; ready: HealthTest; failed?: HealthTest };

export type HttpCheck = ({ url: string } | { service: string; port?: number | string; path: string }) & {
  /** Absent: any 2xx. */
  status?: number;
  contains?: string;
};

/** Without `match`, lines count by their level. `forMs` is the least time to compare for. */
export type LogsCheck = { match?: string; forMs: number };

export type PrometheusCheck = (
  | { url: string }
  | { service: string; namespace?: string; port: number | string; path: string }
) & { query: string; min?: number; max?: number };

export type Check = (
  | { http: HttpCheck }
  | ({ run: string[] } & AsWritten)
  | { logs: LogsCheck }
  | { prometheus: PrometheusCheck }
) & { timeoutMs: number; retries: number };

/** `pods` is a number, or a share of the live replicas such as `25%`. */
export type CanaryStage = { pods: number | string; forMs: number };

export type Severity = 'error' | 'warning' | 'note';

/** Ship writes to the cluster, under a lock and with a record. Otherwise the push is the deploy. */
export const isDirect = ({ delivery }: Pick<Environment, 'delivery'>) => delivery === 'apply' || delivery === 'helm';

/** How long a write or a push may go without an answer. A short deadline is meant for the rollout. */
export const writeTimeoutOf = ({ deadlineMs }: Pick<Environment, 'deadlineMs'>) => Math.max(deadlineMs, 5000);

type SbomConfig = SbomSettings | false;

/** `file` is where a copy is written. `{name}` in it is the image's. */
export type SbomSettings = { scanner: 'builtin' | 'syft'; format: 'cyclonedx' | 'spdx'; file?: string };

/** `key` is a file, `env://NAME` or a key service's address. `args` are for the cosign program. */
export type SignConfig = ({ key: string } | { keyless: KeylessIdentity }) & { args?: string[] };

/** Whether a key is named by an address such as `awskms://…`, which only the cosign program can use. */
export function isKeyService(key: string): boolean {
  return /^(?!env:)[a-z][a-z0-9-]+:\/\//.test(key);
}

/** Whom the signing certificate names. `*` in `identity` stands for any text. */
export type KeylessIdentity = { identity: string; issuer: string };

export type ImageConfig = {
  name: string;
  repository: string;
  match: string[];
  /** Absent: the whole repository. */
  inputs?: string[];
  tag: string;
  /** `{env}` is the environment's name. */
  aliases: string[];
  bump: false | { values?: string; digest: boolean };
  build: LayersBuild | DockerfileBuild | CommandBuild;
  /** What the environment supplied to `build`, by variable. It is not in Git, so it goes into the tag as a hash. */
  buildVariables: Record<string, string>;
};

export type LayersBuild = {
  builder: 'layers';
  /** An image, or `scratch`. */
  base: string;
  /** `{arch}` in a source is each platform's architecture. */
  copy: Record<string, string>;
  /** Patterns, as in a `.gitignore`. */
  ignore: string[];
  /** Names of the folders that get a layer of their own. */
  dependencies: string[];
  /** Empty: linux/amd64, or the only one that the base has. */
  platforms: string[];
  entrypoint?: string[];
  cmd?: string[];
  env: Record<string, string>;
  workdir?: string;
  user?: string;
};

export type DockerfileBuild = {
  builder: 'dockerfile';
  dockerfile: string;
  context: string;
  target?: string;
  args: Record<string, string>;
  /** Secret id to a file or `env://NAME`. */
  secrets: Record<string, string>;
  platforms: string[];
  cacheFrom: string[];
  cacheTo: string[];
  /** Absent: the first of them that works. */
  program?: 'docker' | 'podman' | 'buildah';
};

type CommandBuild = { builder: 'command'; command: string[] };
