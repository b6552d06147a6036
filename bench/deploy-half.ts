import { fileURLToPath } from 'node:url';
import { prebuild } from './application.js';
import { deployer } from './deployers.js';
import { farKubeconfig } from './far.js';
import { interleave, timed } from './measure.js';
import { checkServing, type Setting } from './setting.js';
import { faster, type Row, seconds } from './table.js';

const FLOOR = [process.execPath, fileURLToPath(new URL('floor.mjs', import.meta.url))];

export async function* deployHalf(setting: Setting): AsyncGenerator<Row> {
  const repository = await prebuild(setting, 'half', setting.rounds);
  const far = await farKubeconfig(setting.facts.kubeconfig);
  const contender = async (
    tool: Parameters<typeof deployer>[1],
    { floor = false, kubeconfig = setting.facts.kubeconfig } = {},
  ) => {
    const { namespace, deploy } = await deployer(setting, tool, repository);
    return async (round: number) => {
      const image = `${repository}:v${round}`;
      const time = floor
        ? (await timed([...FLOOR, namespace, image])).seconds
        : await deploy(round, undefined, kubeconfig);
      await checkServing(setting, namespace, image);
      return time;
    };
  };
  const { ship, floor, kubectl, helm, shipFar, kubectlFar } = await interleave(setting.rounds, {
    ship: await contender('ship'),
    floor: await contender('kubectl', { floor: true }),
    kubectl: await contender('kubectl'),
    helm: await contender('helm'),
    shipFar: await contender('ship', { kubeconfig: far }),
    kubectlFar: await contender('kubectl', { kubeconfig: far }),
  });
  const more = ship - floor;
  const against = `the floor, one PATCH and a watch: ${seconds(floor)}`;
  yield {
    work: 'deploy half alone',
    ship: seconds(ship),
    against,
    result: `${seconds(more)} more`,
    target: '0.3 s',
    met: more <= 0.3,
  };
  yield faster('the same', ship, 'kubectl', kubectl);
  yield faster('the same', ship, 'helm', helm);
  yield faster('the same, far', shipFar, 'kubectl', kubectlFar, 1);
}
