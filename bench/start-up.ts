import { interleave, SHIP, timed } from './measure.js';
import type { Setting } from './setting.js';
import { type Row, seconds } from './table.js';

export async function* startUp({ rounds }: Setting): AsyncGenerator<Row> {
  const run = (command: string[]) => async () => (await timed(command)).seconds;
  const { ship, node } = await interleave(rounds * 6, {
    ship: run([...SHIP, '--version']),
    node: run([process.execPath, '-e', '']),
  });
  const result = `${(ship / node).toFixed(2)}× the time`;
  yield {
    work: '`ship --version`',
    ship: seconds(ship),
    against: `an empty Node process: ${seconds(node)}`,
    result,
    target: '1.5×',
    met: ship <= 1.5 * node,
  };
}
