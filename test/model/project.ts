import { cp, mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { chartYaml, workload } from '../support/chart.js';
import { configMap, deployment, yamlOf } from '../support/releases.js';
import { repository } from '../support/repository.js';
import { sandbox, scratch, uniqueName } from '../support/sandbox.js';

export const REPLICAS = 1;
export const UNEDITED = 'as-committed';

/** The user's commands and the remote's hooks: each tells the driver its name, and exits as it is told. */
const PROGRAMS = ['migrate', 'smoke', 'check', 'pre-receive', 'post-receive'];
const PROGRAM = `#!/usr/bin/env bash
[ -n "$MODEL_PORT" ] || exit 0
exec 3<>"/dev/tcp/127.0.0.1/$MODEL_PORT" || exit 1
echo "\${0##*/}" >&3
read -r code <&3
exit "\${code:-1}"
`;

const CONTAINER = {
  env: [{ name: 'FAULT', value: 'none' }],
  envFrom: [{ configMapRef: { name: 'shop' } }, { secretRef: { name: 'shop' } }],
  readinessProbe: { exec: { command: ['true'] }, periodSeconds: 1 },
};

const LAYOUTS = {
  apply: {
    manifests: 'deploy',
    folder: 'deploy',
    files: (image) => ({ 'deploy/deployment.yaml': yamlOf([deployment('shop', { image, ...CONTAINER })]) }),
  },
  helm: {
    manifests: { chart: 'deploy' },
    folder: 'deploy/templates',
    files: (image) => ({
      'deploy/Chart.yaml': chartYaml('shop'),
      'deploy/values.yaml': stringify({ image, podAnnotations: {} }),
      'deploy/templates/deployment.yaml': workload('shop', {
        image: '{{ .Values.image }}',
        container: stringify(CONTAINER).trimEnd().split('\n'),
      }),
    }),
  },
};

/** A pushed repository that holds the model's `tree`, with a namespace and an image repository of its own. */
export async function createProject({ delivery, git, canary }, tree) {
  const [work, namespace] = [await repository(), uniqueName('model')];
  const { manifests, folder, files } = LAYOUTS[delivery];
  const hooks = join(work.remote, 'hooks');
  await mkdir(hooks, { recursive: true });
  await Promise.all(PROGRAMS.map((name) => writeFile(join(hooks, name), PROGRAM, { mode: 0o755 })));

  const image = `${sandbox.registry}/${namespace}`;
  const build = { layers: { base: sandbox.base, copy: { app: '/app' } } };
  const smoke = { name: 'smoke', after: 'rollout', run: [join(hooks, 'smoke')] };
  const migrate = { name: 'migrate', before: 'apply', run: [join(hooks, 'migrate')], irreversible: true };
  const test = {
    ...{ namespace, delivery, manifests, pipeline: 'pipeline.yaml', soak: 0, restarts: 1, deadline: '60s' },
    git: git ? { push: true } : undefined,
    canary: canary ? { for: 0 } : undefined,
    verify: [{ run: [join(hooks, 'check')], retries: 0 }],
  };
  await work.write({
    'ship.yaml': stringify({
      name: 'shop',
      sbom: false,
      images: [{ name: 'shop', repository: image, inputs: ['app'], build }],
      environments: { test },
    }),
    'pipeline.yaml': stringify({ extends: 'default', steps: [smoke] }),
    'irreversible.yaml': stringify({ extends: 'default', steps: [migrate, smoke] }),
    ...files(`${image}:unbuilt`),
  });

  async function publish(clone, { commit, image, config, secret, extras, crash }) {
    // Ship edits this file too, so it is not written afresh.
    const file = `${folder}/deployment.yaml`;
    const text = (await clone.read(file)).replace(/value: (none|crash)/, `value: ${crash ? 'crash' : 'none'}`);
    await clone.publish(`Commit ${commit}`, {
      'README.md': `${commit}\n`,
      'app/version': `${image}\n`,
      [file]: text,
      [`${folder}/config.yaml`]: yamlOf([
        configMap('shop', { CONFIG: `config-${config}`, KNOB: UNEDITED }),
        { ...configMap('shop', { TOKEN: btoa(`token-${secret}`) }), kind: 'Secret' },
        ...extras.map((id) => configMap(`extra-${id}`)),
      ]),
    });
  }

  await publish(work, tree);
  const copy = async (from) => {
    const to = scratch();
    await cp(from, to, { recursive: true });
    return to;
  };
  const first = await copy(work.dir);
  return {
    work,
    namespace,
    publish,
    /** The folders from which a command may run. */
    places: {
      same: () => work.dir,
      shallow: async () => (await work.clone({ depth: 1 })).dir,
      older: () => copy(first),
    },
  };
}
