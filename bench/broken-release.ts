import type { KubeObject } from '../src/kubernetes/objects/object.js';
import { valueAt } from '../src/system/data.js';
import { prebuild } from './application.js';
import { deployer } from './deployers.js';
import { check, median } from './measure.js';
import { checkServing, type Setting } from './setting.js';
import { faster, type Row, seconds } from './table.js';

export async function* brokenRelease(setting: Setting): AsyncGenerator<Row> {
  const repository = await prebuild(setting, 'broken', setting.rounds);
  const contender = async (tool: Parameters<typeof deployer>[1]) => {
    const { namespace, deploy } = await deployer(setting, tool, repository);
    const run = async (version: number) => {
      const time = await deploy(version, 'crash');
      await checkServing(setting, namespace, `${repository}:v0`);
      return time;
    };
    return { namespace, run };
  };
  const [ship, ...peers] = [await contender('ship'), await contender('kubectl'), await contender('helm')];

  // The peers sit out their timeout, so each runs once while ship runs its rounds.
  const waiting = Promise.all(peers.map(({ run }) => run(1)));
  const [times, delays]: [number[], number[]] = [[], []];
  for (let round = 1; round <= setting.rounds; round++) {
    const stop = new AbortController();
    const moments = watchMoments(setting, ship.namespace, `${repository}:v${round}`, stop.signal);
    times.push(await ship.run(round).finally(() => stop.abort()));
    const { decided, undone } = await moments;
    check(decided > 0 && undone > 0, 'the watch missed the second crash or the undo');
    delays.push((undone - decided) / 1000);
  }
  const [kubectl = 0, helm = 0] = await waiting;

  yield faster('broken release, until the old one is back', median(times), 'kubectl, 60 s timeout', kubectl, 15);
  yield faster('the same', median(times), 'helm, 60 s timeout', helm, 15);
  const delay = median(delays);
  yield {
    work: 'from the deciding event to the undo',
    ship: seconds(delay),
    against: '',
    result: '',
    target: '0.3 s',
    met: delay <= 0.3,
  };
}

/** When a watch of its own sees a container's second crash, and then the Deployment put back. */
async function watchMoments({ cluster }: Setting, namespace: string, image: string, signal: AbortSignal) {
  const moments = { decided: 0, undone: 0 };
  let applied = false;
  const runs = (spec: unknown) => String(valueAt(spec, ['containers', 0, 'image'])).startsWith(`${image}@`);
  const onPod = (pod: KubeObject) => {
    const status = (...path: string[]) => valueAt(pod, ['status', 'containerStatuses', 0, ...path]);
    if (runs(pod.spec) && Number(status('restartCount')) >= 1 && !status('state', 'running'))
      moments.decided ||= performance.now();
  };
  const onDeployment = (deployment: KubeObject) => {
    if (runs(valueAt(deployment, ['spec', 'template', 'spec']))) applied = true;
    else if (applied) moments.undone ||= performance.now();
  };
  const watch = (apiVersion: string, kind: string, see: (object: KubeObject) => void) =>
    cluster.watch(
      { apiVersion, kind, namespace },
      { reset: (objects) => objects.forEach(see), change: (_type, object) => see(object) },
      signal,
    );
  await Promise.all([watch('v1', 'Pod', onPod), watch('apps/v1', 'Deployment', onDeployment)]);
  return moments;
}
