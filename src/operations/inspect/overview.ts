import { namesOf } from '../../config/project.js';
import { type Failure, failureOf } from '../../system/errors.js';
import type { ReadContext } from '../../tasks/context.js';
import type { Setting } from '../clients.js';
import type { Entry } from './history.js';
import { inspecting } from './inspection.js';
import { type Status, statusOf } from './status.js';

/** A line of `ship status --all`. `behind` counts the users' commits that HEAD has and the release lacks. */
export type Overview = { name?: string; cluster?: string } & (
  | (Status & { behind?: number })
  | { outcome: 'failed' | 'skipped'; environment: string; failure: Failure }
);

export function overviewOf(setting: Setting, brief: boolean): Promise<Overview> {
  const { project } = setting;
  return inspecting(setting, async (inspection): Promise<Overview> => {
    const status = await statusOf(inspection, brief);
    const behind = status.current && (await behindHead(status.current, inspection.context).catch(() => undefined));
    return { ...namesOf(project), ...status, behind };
  }).catch((error: unknown) => ({
    ...namesOf(project),
    outcome: 'failed',
    environment: project.environment.name,
    failure: failureOf(error),
  }));
}

async function behindHead({ source: deployed, restores }: Entry, context: ReadContext): Promise<number | undefined> {
  const [source, { newestSource }] = await Promise.all([context.source(), context.past()]);
  // A later commit that changed nothing was deployed too, and made no release.
  const isLater = !restores && newestSource && (await source.descends(newestSource, deployed));
  return (await source.commitsBetween(isLater ? newestSource : deployed, (await source.state()).head, context))?.length;
}
