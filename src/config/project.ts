/** `ship.yaml` as one run sees it: one environment, variables read, defaults filled in. */
export type Project = {
  name: string;
  /** Absolute path of `ship.yaml`. */
  file: string;
  /** Its folder. Every relative path below starts here. */
  dir: string;
  images: ImageConfig[];
  sbom: 'builtin' | 'syft' | false;
  /** `key` is a file or `env://NAME`. */
  sign?: { key: string };
  /** Registry hosts, besides loopback, that may speak plain HTTP. */
  insecureRegistries: string[];
  environment: Environment;
  /** Absolute paths of all environments' manifests in this repository. They are no input of any image. */
  manifestPaths: string[];
};

export type ImageConfig = {
  name: string;
  repository: string;
  match: string[];
  /** Absent: the whole repository. */
  inputs?: string[];
  tag: string;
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
  copy: Record<string, string>;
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
  /** Absent: the first of them that works. */
  program?: 'docker' | 'podman' | 'buildah';
};

export type CommandBuild = { builder: 'command'; command: string[] };

export type Environment = {
  name: string;
  release: string;
  context?: string;
  /** Absent: the context's. */
  namespace?: string;
  manifests: ManifestSource[];
  delivery: 'apply' | 'helm' | 'argocd' | 'flux' | 'none';
  application?: string;
  pipeline: string;
  deadlineMs: number;
  soakMs: number;
  /** The crash of a container at which the release fails. */
  restarts: number;
  /** Absent: the bump stays in memory. */
  git?: GitConfig;
  health: HealthRule[];
  verify: Check[];
};

export type ManifestSource =
  | { source: 'path'; path: string }
  | { source: 'chart'; chart: string | RemoteChart; values: string[]; set: Record<string, string | number | boolean> }
  | { source: 'command'; command: string[] };

export type RemoteChart = { repository: string; name: string; version?: string };

export type GitConfig = { push: boolean; repository?: string; branch?: string; pullRequest: boolean };

export type HealthTest = { condition: string } | { path: string; equals: string | number | boolean };
export type HealthRule = { kind: string; ready: HealthTest; failed?: HealthTest };

export type HttpCheck = ({ url: string } | { service: string; port?: number | string; path: string }) & {
  /** Absent: any 2xx. */
  status?: number;
  contains?: string;
};

export type Check = ({ http: HttpCheck } | { run: string[] }) & { timeoutMs: number; retries: number };
