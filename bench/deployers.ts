import { stringify } from 'yaml';
import { SHIP, timed } from './measure.js';
import { newNamespace, newRepository, type Setting, serviceObjects, yamlOf } from './setting.js';

const STATUS = 'kubectl rollout status -n "$NS" deployment/app';

const COMMANDS = {
  ship: (image: string) => [...SHIP, '--image', `app=${image}`],
  kubectl: () => [
    'sh',
    '-c',
    `kubectl apply --server-side -n "$NS" -f templates && ${STATUS} --timeout=60s || { kubectl rollout undo -n "$NS" deployment/app && ${STATUS}; exit 1; }`,
  ],
  helm: () => ['sh', '-c', 'helm upgrade --install app . -n "$NS" --rollback-on-failure --timeout 60s'],
};

/** One tool with a namespace of its own, in which `<repository>:v0` already runs. */
export async function deployer(setting: Setting, tool: keyof typeof COMMANDS, repository: string) {
  const namespace = await newNamespace(setting);
  const environments = { bench: { namespace, manifests: 'templates', soak: 0 } };
  const project = await newRepository(setting, {
    'Chart.yaml': stringify({ apiVersion: 'v2', name: 'app', version: '1.0.0' }),
    '.helmignore': '.git\n',
    'ship.yaml': stringify({ name: 'app', images: [{ name: 'app', repository }], environments }),
  });

  async function deploy(version: number, fault?: string, KUBECONFIG = setting.facts.kubeconfig): Promise<number> {
    const image = `${repository}:v${version}`;
    await project.commit(`Version ${version}`, {
      'templates/all.yaml': yamlOf(serviceObjects(tool === 'ship' ? repository : image, { fault })),
    });
    const exit = fault ? (tool === 'ship' ? 3 : 1) : 0;
    return (await timed(COMMANDS[tool](image), { cwd: project.dir, env: { NS: namespace, KUBECONFIG } }, exit)).seconds;
  }

  await deploy(0);
  return { namespace, deploy };
}
