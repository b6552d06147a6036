import { fileURLToPath } from 'node:url';
import { prebuild } from './application.js';
import { deployer } from './deployers.js';
import { interleave, timed } from './measure.js';
import { checkServing, type Setting } from './setting.js';
import { faster, type Row, seconds } from './table.js';

const FLOOR = [process.execPath, fileURLToPath(new URL('floor.mjs', import.meta.url))];

export async function* deployHalf(setting: Setting): AsyncGenerator<Row> {
  const repository = await prebuild(setting, 'half', setting.rounds);
  const contender = async (tool: Parameters<typeof deployer>[1], floor = false) => {
    const { namespace, deploy } = await deployer(setting, tool, repository);
    return async (round: number) => {
      const image = `${repository}:v${round}`;
      const time = floor ? (await timed([...FLOOR, namespace, image])).seconds : await deploy(round);
      await checkServing(setting, namespace, image);
      return time;
    };
  };
  const { ship, floor, kubectl, helm } = await interleave(setting.rounds, {
    ship: await contender('ship'),
    floor: await contender('kubectl', true),
    kubectl: await contender('kubectl'),
    helm: await contender('helm'),
  });
  const more = ship - floor;
  const against = `the floor, one PATCH and a watch: ${seconds(floor)}`;
  yield {
    work: 'deploy half alone',
    ship: seconds(ship),
    against,
    result: `${seconds(more)} more`,
    target: '0.4 s',
    met: more <= 0.4,
  };
  yield faster('the same', ship, 'kubectl', kubectl);
  yield faster('the same', ship, 'helm', helm);
}
