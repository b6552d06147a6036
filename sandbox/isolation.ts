import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

export type Variables = Record<string, string>;

/** What would lead a program to the user's own repository, cluster, logins or CI job. */
const FOREIGN =
  /^(CI$|CI_|GIT_|GITHUB_|GITLAB_|GITEA_|GH_|XDG_(CONFIG|CACHE|DATA|STATE)_|KUBE|HELM_|COSIGN_|SYFT_|SHIP_|REGISTRY_AUTH_|DOCKER_(CONFIG|AUTH|CONTEXT)|SSH_A|FORCE_COLOR$)/;

const GIT_CONFIG = `[init]
defaultBranch = main
[maintenance]
auto = false
[core]
fsync = none
`;

/**
 * A complete environment with a new home in `dir`. Like a CI job, it has no Git identity and no registry login.
 * `kubeconfig` need not exist.
 */
export function isolatedEnvironment(dir: string, kubeconfig: string, path: string): Variables {
  const home = join(dir, 'home');
  const docker = join(home, '.docker');
  mkdirSync(docker, { recursive: true });
  writeFileSync(join(docker, 'config.json'), '{"auths":{}}\n');
  writeFileSync(join(home, '.gitconfig'), GIT_CONFIG);
  const kept = Object.entries(process.env).flatMap(([name, value]) =>
    value === undefined || FOREIGN.test(name) || name.toUpperCase() === 'PATH' ? [] : [[name, value] as const],
  );
  return {
    // buildah then works inside a container too, where it can neither mount nor make namespaces.
    STORAGE_DRIVER: 'vfs',
    BUILDAH_ISOLATION: 'chroot',
    ...Object.fromEntries(kept),
    PATH: path,
    HOME: home,
    USERPROFILE: home,
    XDG_CACHE_HOME: join(home, '.cache'),
    KUBECONFIG: kubeconfig,
    DOCKER_CONFIG: docker,
    REGISTRY_AUTH_FILE: join(docker, 'config.json'),
    GIT_CONFIG_GLOBAL: join(home, '.gitconfig'),
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_TERMINAL_PROMPT: '0',
    // Should cosign want Sigstore's trust root, it fails here instead of fetching it.
    TUF_MIRROR: pathToFileURL(join(home, 'no-mirror')).href,
    SYFT_CHECK_FOR_APP_UPDATE: 'false',
  };
}

/** Makes `env` this process's own, for code that reads `process.env` and for every child. */
export function enterEnvironment(env: Variables): void {
  for (const name of Object.keys(process.env)) if (FOREIGN.test(name)) delete process.env[name];
  Object.assign(process.env, env);
}
