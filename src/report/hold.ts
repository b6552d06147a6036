import type { HoldChange } from '../operations/hold/hold.js';
import { describeHold } from '../release/hold.js';
import { groupBy } from '../system/data.js';
import { someOf } from '../system/quantities.js';
import { type Colors, wrapped } from './layout.js';
import { indent } from './safe-text.js';
import { located } from './wording.js';

/** Releases of which there is the same to say share their lines. */
export function holdText(environment: string, changes: HoldChange[], colors: Colors, width?: number): string {
  const groups = groupBy(changes, (change) => JSON.stringify(linesOf(change, '', environment)));
  const blocks = [...groups.values()].flatMap((group) => {
    const names = someOf(group.map(({ name, cluster }) => (cluster ? `${name} (${cluster})` : name)));
    return group.slice(0, 1).map((change) => {
      const [title = '', ...rest] = linesOf(change, `${names} in ${environment}`, environment);
      const paint = change.failure ? colors.red : colors.bold;
      return [paint(wrapped(title, width)), ...rest.map((line) => wrapped(indent(line), width))].join('\n');
    });
  });
  return `${blocks.join('\n')}\n`;
}

function linesOf(
  { outcome, hold, previous, lockedBy, failure }: HoldChange,
  what: string,
  environment: string,
): string[] {
  if (failure) return [`Nothing changed for ${what}.`, located(failure), failure.remedy ?? []].flat();
  const was = previous ? [`It was held ${describeHold(previous)}`] : [];
  if (outcome === 'planned') return [`Would ${hold ? 'hold' : 'resume'} ${what}. Nothing was written.`, ...was];
  if (!hold) return [outcome === 'resumed' ? `Resumed ${what}.` : `There is no hold on ${what}.`, ...was];
  if (outcome === 'unchanged') return [`Already held: ${what}, ${describeHold(hold)}`];
  return [
    `Held ${what}: ${hold.reason}`,
    ...was,
    `Deploys are refused until you run: ship resume ${environment}`,
    ...(lockedBy ? [`A run by ${lockedBy} is under way, and goes on.`] : []),
  ];
}
