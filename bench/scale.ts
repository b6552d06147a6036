import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'yaml';
import type { KubeObject } from '../src/kubernetes/objects/object.js';
import { valueAt } from '../src/system/data.js';
import { farKubeconfig } from './far.js';
import { check, median, timed, timedShip } from './measure.js';
import { newNamespace, newRepository, type Setting, yamlOf } from './setting.js';
import { faster, memory, type Row, slower } from './table.js';

const PHASES = ['first deploy', 'no change', 'preview, 10% changed'];
const KINDS = { ConfigMap: 'v1', Service: 'v1', ServiceAccount: 'v1', Deployment: 'apps/v1' };

/** 40% ConfigMaps, and 20% each of Services, ServiceAccounts and Deployments without pods. */
function objectsOf(count: number, changed = false): KubeObject[] {
  return Array.from({ length: count / 5 }, (_, index) => {
    const name = `part-${index}`;
    const labels = { app: name, tier: 'bench' };
    const object = (kind: keyof typeof KINDS, body: object, suffix = '') => ({
      apiVersion: KINDS[kind],
      kind,
      metadata: { name: name + suffix, labels },
      ...body,
    });
    const data = (revision: string) => ({ data: { revision, 'settings.conf': 'key = value\n'.repeat(20) } });
    const containers = [
      {
        name: 'app',
        image: 'localhost/app:1',
        ports: [{ containerPort: 8080 }],
        resources: { requests: { cpu: '10m' } },
      },
    ];
    const template = { metadata: { labels: { ...labels } }, spec: { serviceAccountName: name, containers } };
    return [
      object('ConfigMap', data(changed && index % 2 === 0 ? 'two' : 'one')),
      object('ConfigMap', data('one'), '-more'),
      object('ServiceAccount', {}),
      object('Service', { spec: { selector: { ...labels }, ports: [{ port: 80, targetPort: 8080 }] } }),
      object('Deployment', { spec: { replicas: 0, selector: { matchLabels: { ...labels } }, template } }),
    ];
  }).flat();
}

type Sample = { times: number[]; peakMiB: number };

/** The three phases, in a new namespace. */
async function threePhases(
  setting: Setting,
  tool: 'ship' | 'kubectl',
  count: number,
  KUBECONFIG: string,
): Promise<Sample> {
  const namespace = await newNamespace(setting);
  const config = stringify({ name: 'many', environments: { bench: { namespace, manifests: 'all.yaml', soak: 0 } } });
  const project = await newRepository(setting, { 'all.yaml': yamlOf(objectsOf(count)), 'ship.yaml': config });
  const sample: Sample = { times: [], peakMiB: 0 };

  async function phase(verb: 'apply' | 'diff'): Promise<string> {
    const options = { cwd: project.dir, env: { KUBECONFIG } };
    const kubectl = ['kubectl', verb, '--server-side', '-n', namespace, '-f', 'all.yaml'];
    const { seconds, stdout, peakMiB } =
      tool === 'ship'
        ? await timedShip([verb === 'diff' ? 'preview' : 'deploy'], options, setting.facts.dir)
        : { ...(await timed(kubectl, options, verb === 'diff' ? 1 : 0)), peakMiB: 0 };
    sample.times.push(seconds);
    sample.peakMiB = Math.max(sample.peakMiB, peakMiB);
    await settled(setting, namespace, count);
    return stdout;
  }

  await phase('apply');
  await phase('apply');
  await project.commit('Change a tenth', { 'all.yaml': yamlOf(objectsOf(count, true)) });
  const shown = (await phase('diff')).match(/^\+ +revision: two$/gm)?.length;
  check(shown === count / 10, `${tool} showed ${shown} changes, not ${count / 10}`);
  return sample;
}

/** Checks that every object is there, and waits for the controllers, whose work would otherwise slow the next run. */
async function settled({ cluster }: Setting, namespace: string, count: number): Promise<void> {
  const list = (apiVersion: string, kind: string) =>
    cluster.list({ apiVersion, kind, namespace, labelSelector: 'tier=bench' });
  const live = (await Promise.all(Object.entries(KINDS).map(([kind, apiVersion]) => list(apiVersion, kind)))).flat();
  check(live.length === count, `${namespace} has ${live.length} objects, not ${count}`);
  check(!live.some((object) => valueAt(object, ['data', 'revision']) === 'two'), 'a preview wrote');
  const isSeen = (deployment: KubeObject) => valueAt(deployment, ['status', 'conditions', 1]) !== undefined;
  while (
    !(await list('apps/v1', 'Deployment')).every(isSeen) ||
    (await list('discovery.k8s.io/v1', 'EndpointSlice')).length < count / 5
  )
    await sleep(200);
  await sleep(500);
}

const medians = (samples: Sample[]) =>
  PHASES.map((_phase, index) => median(samples.map(({ times }) => times[index] ?? Number.NaN)));

async function* against(setting: Setting, where: string, kubeconfig: string, peerRounds: number, targets: number[]) {
  const [ship, kubectl]: [Sample[], Sample[]] = [[], []];
  for (let round = 0; round < setting.rounds; round++) {
    ship.push(await threePhases(setting, 'ship', 500, kubeconfig));
    if (round < peerRounds) kubectl.push(await threePhases(setting, 'kubectl', 500, kubeconfig));
  }
  const [ours, theirs] = [medians(ship), medians(kubectl)];
  yield* PHASES.map((phase, index) =>
    faster(`500 objects, ${where}: ${phase}`, ours[index] ?? 0, 'kubectl', theirs[index] ?? 0, targets[index]),
  );
}

/** kubectl spends two minutes waiting on the network there, which varies little, so it runs once. */
export async function* far(setting: Setting): AsyncGenerator<Row> {
  yield* against(setting, 'far', await farKubeconfig(setting.facts.kubeconfig), 1, [6.5, 45, 80]);
}

export async function* loopback(setting: Setting): AsyncGenerator<Row> {
  yield* against(setting, 'loopback', setting.facts.kubeconfig, setting.rounds, [1, 3, 4]);
}

export async function* large(setting: Setting): AsyncGenerator<Row> {
  const run = (count: number) => threePhases(setting, 'ship', count, setting.facts.kubeconfig);
  const [before, big, after] = [await run(500), await run(5000), await run(500)];
  for (const [index, small] of medians([before, after]).entries())
    yield slower(`5,000 objects: ${PHASES[index]}`, big.times[index] ?? 0, 'ship at 500', small, 12);
  yield memory('5,000 objects: peak memory', big.peakMiB, 400);
}
