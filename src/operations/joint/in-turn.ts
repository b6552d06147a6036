import { labelOf } from '../../config/project.js';
import type { Setting } from '../clients.js';
import type { Part } from '../combine.js';
import { inOrder } from '../order.js';
import type { Control } from '../perform.js';
import { stepOfRelease } from '../result.js';
import { Row } from './row.js';

type Ended = Parameters<typeof stepOfRelease>[0];

/** `skipped` stands for a release that was never started. */
type Turns<Result> = { title: string; reverse?: boolean; skipped: Result };

/** Runs each release by itself, in their order, until one fails. What is done by then stays. */
export async function inTurn<Result extends Ended>(
  settings: readonly Setting[],
  control: Control,
  { title, reverse, skipped }: Turns<Result>,
  work: (request: Setting & Control) => Promise<{ result: Result; error?: unknown }>,
): Promise<Part<Result>[]> {
  const [only, second] = settings;
  if (only && !second) return [{ project: only.project, ...(await work({ ...only, ...control })) }];
  const names = settings.map(({ project }) => labelOf(project));
  control.emit({ type: 'steps', title: `${title}${control.dryRun ? ' (dry run)' : ''}`, names });
  const ended = new Map<Setting, { result: Result; error?: unknown }>();
  let hasFailed = false;
  async function turn(setting: Setting): Promise<void> {
    const row = new Row(labelOf(setting.project), control.emit);
    row.open();
    const own = hasFailed
      ? { result: skipped }
      : await work({ ...setting, ...control, emit: row.emit, onFinal: undefined });
    hasFailed ||= own.result.failure !== undefined;
    ended.set(setting, own);
    row.end(stepOfRelease(own.result));
  }
  await inOrder(settings, turn, { reverse });
  return settings.map((setting) => ({ project: setting.project, result: skipped, ...ended.get(setting) }));
}
