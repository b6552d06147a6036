import { posix } from 'node:path';
import type { Jobs, Program, Requirements } from './requirements.js';
import { type NewFiles, template } from './template.js';

export type Ci = 'github' | 'gitlab';

/** `folder` is the project's, from the repository's root. `branch` is the default branch. */
export type Repository = { name: string; folder: string; branch: string; registry: string };

const GITHUB = 'https://github.com';
const unpack = (url: string, file: string) => `curl -fsSL ${url} | tar -xz -C "$bin" ${file}`;
const download = (url: string, name: string) => `curl -fsSL -o "$bin/${name}" ${url} && chmod +x "$bin/${name}"`;

/** The versions that ship is tested with. */
const INSTALL: Record<Program, string> = {
  helm: unpack('https://get.helm.sh/helm-v4.2.0-linux-amd64.tar.gz', '--strip-components 1 linux-amd64/helm'),
  kustomize: unpack(
    `${GITHUB}/kubernetes-sigs/kustomize/releases/download/kustomize%2Fv5.8.1/kustomize_v5.8.1_linux_amd64.tar.gz`,
    'kustomize',
  ),
  kubectl: download('https://dl.k8s.io/release/v1.34.3/bin/linux/amd64/kubectl', 'kubectl'),
  cosign: download(`${GITHUB}/sigstore/cosign/releases/download/v3.0.4/cosign-linux-amd64`, 'cosign'),
  syft: unpack(`${GITHUB}/anchore/syft/releases/download/v1.44.0/syft_1.44.0_linux_amd64.tar.gz`, 'syft'),
  sops: download(`${GITHUB}/getsops/sops/releases/download/v3.13.1/sops-v3.13.1.linux.amd64`, 'sops'),
};

const when = (condition: unknown, ...lines: string[]) => (condition ? lines : []);
const install = (programs: Program[], bin: string) =>
  when(programs.length, bin, ...programs.map((one) => INSTALL[one]));

/** The services of one repository share its workflows' folder and its secrets, so each adds its name. */
export const secretSuffix = ({ name, folder }: Repository) =>
  folder ? `_${name.toUpperCase().replaceAll('-', '_')}` : '';

const valuesOf = ({ main, production }: Jobs, repository: Repository) => ({
  ENV: main.name,
  PRODUCTION: production?.name ?? '',
  REGISTRY: repository.registry,
  SUFFIX: repository.folder ? `-${repository.name}` : '',
  SECRET: secretSuffix(repository),
});

/** By path from the repository's root. */
export function githubFiles(jobs: Jobs, repository: Repository): NewFiles {
  const { main, production, review, byHand } = jobs;
  const { folder, branch, registry } = repository;
  const values = valuesOf(jobs, repository);
  const expression = (text: string) => `\${{ ${text} }}`;
  const steps = (part: 'run' | 'release', COMMAND: string, secret: string, { programs, variables }: Requirements) => {
    const isPreview = secret.startsWith('KUBECONFIG_PREVIEW');
    const own = {
      ...{ ...values, COMMAND, KUBECONFIG: secret },
      // The job's token goes to no registry but GitHub's own.
      PASSWORD: expression(`secrets.REGISTRY_PASSWORD${registry === 'ghcr.io' ? ' || github.token' : ''}`),
      PROGRAMS: install(programs, 'bin=$(mktemp -d) && echo "$bin" >> "$GITHUB_PATH"'),
      VARIABLES: variables.map((one) => `${one}: ${expression(`${isPreview ? '' : `secrets.${one} || `}vars.${one}`)}`),
      // GitHub passes what is not set as empty, which ship would take for its value.
      UNSET: variables.map((one) => `[ -n "$${one}" ] || unset ${one}`),
    };
    return template('github/steps.yaml', own) + template(`github/${part}.yaml`, own);
  };
  const permissions = (needs: Requirements, builds: boolean, comments = false) => [
    `contents: ${needs.pushes ? 'write' : 'read'}`,
    `packages: ${builds || needs.movesAliases ? 'write' : 'read'}`,
    ...when(comments || needs.opensPullRequests, 'pull-requests: write'),
    ...when(builds && needs.signsKeyless, 'id-token: write'),
  ];
  const DEFAULTS = when(folder, 'defaults:', '  run:', `    working-directory: ${JSON.stringify(folder)}`);
  const workflow = (part: string, own: Record<string, string | string[]>) => ({
    [`.github/workflows/ship${values.SUFFIX}${part}.yaml`]: template(`github/ship${part}.yaml`, {
      ...values,
      DEFAULTS,
      ...own,
    }),
  });
  const deployer = `KUBECONFIG${values.SECRET}`;
  return {
    ...workflow('', {
      TRIGGER: byHand ? 'workflow_dispatch:' : ['push:', `  branches: [${JSON.stringify(branch)}]`],
      PERMISSIONS: permissions(main, true),
      PREVIEW_STEPS: steps('run', `ship preview ${main.name} --comment`, `KUBECONFIG_PREVIEW${values.SECRET}`, main),
      STEPS: steps('release', `ship deploy ${main.name} --yes`, deployer, main),
    }),
    ...(production &&
      workflow('-promote', {
        PERMISSIONS: permissions(production, false),
        STEPS: steps(
          'release',
          `ship promote ${main.name} ${production.name} --yes`,
          deployer,
          together([main, production]),
        ),
      })),
    ...(review &&
      workflow('-review', {
        PERMISSIONS: permissions(review, true, true),
        // After a rebase, the newest push need not descend from the one before.
        STEPS: steps('release', 'ship deploy review --retry --comment', 'KUBECONFIG_REVIEW', review),
        STOP_STEPS: steps('run', 'ship destroy review --yes', 'KUBECONFIG_REVIEW', review),
        CLEAR_STEPS: steps('run', 'ship destroy review --older-than 7d --yes', 'KUBECONFIG_REVIEW', review),
      })),
  };
}

const together = ([first, ...rest]: [Requirements, ...Requirements[]]): Requirements => ({
  ...first,
  programs: [...new Set([first, ...rest].flatMap(({ programs }) => programs))],
  variables: [...new Set([first, ...rest].flatMap(({ variables }) => variables))],
});

const GITLAB_FILE = '.gitlab-ci.yml';

/** By path from the repository's root. `present` is the .gitlab-ci.yml that is there; ship's jobs then get a file of their own. */
export function gitlabFiles(jobs: Jobs, repository: Repository, present: string): { files: NewFiles; note?: string } {
  const { main, production, review, byHand } = jobs;
  const all: [Requirements, ...Requirements[]] = [main, ...[production ?? [], review ?? []].flat()];
  const values = valuesOf(jobs, repository);
  const isIncluded = repository.folder !== '' || (present !== '' && !/^\.ship:/m.test(present));
  const own = {
    ...values,
    JOB: isIncluded ? `ship${values.SUFFIX}-` : '',
    WHEN: when(byHand, 'when: manual'),
    ID_TOKENS: when(main.signsKeyless, 'id_tokens:', '  SIGSTORE_ID_TOKEN: { aud: sigstore }'),
    SETUP: [
      ...install(together(all).programs, 'bin=/usr/local/bin'),
      ...when(
        all.some(({ pushes, pushesElsewhere }) => pushes || pushesElsewhere),
        '# The token of the job cannot push.',
        'git remote set-url origin "$CI_PROJECT_URL.git"',
        `git config --global "credential.$CI_SERVER_URL.helper" '!f() { echo username=oauth2; echo "password=\${GITLAB_TOKEN:-}"; }; f'`,
      ),
      ...when(repository.folder, `cd '${repository.folder.replaceAll("'", `'\\''`)}'`),
    ],
  };
  const parts = ['ship', ...when(production, 'ship-promote'), ...when(review, 'ship-review')];
  const text = parts.map((part) => template(`gitlab/${part}.yaml`, own)).join('');
  if (!isIncluded) return { files: { [GITLAB_FILE]: text } };
  const file = posix.join('.gitlab', `ship${values.SUFFIX}.yaml`);
  const lacks = present !== '' && !present.includes(file);
  return {
    files: { [file]: text, [GITLAB_FILE]: `include:\n  - local: ${file}\n` },
    note: lacks ? `In ${GITLAB_FILE}, add "- local: ${file}" under include, and have a stage named deploy.` : undefined,
  };
}
