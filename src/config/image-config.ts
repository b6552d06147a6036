export type SbomConfig = SbomSettings | false;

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

export type CommandBuild = { builder: 'command'; command: string[] };
