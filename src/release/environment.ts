import { environmentNames } from '../config/load.js';
import type { Project } from '../config/project.js';
import type { Failure } from '../system/errors.js';
import { currentRevision, type ReleaseRecord } from './record.js';

/** Set where the release is that of another environment of `ship.yaml`. A name that is gone from there was renamed. */
export async function otherEnvironment(
  record: ReleaseRecord | undefined,
  { project: { file, entry, environment }, options }: { project: Project; options: { adopt: boolean } },
): Promise<Failure | undefined> {
  const revision = record && (currentRevision(record) ?? record.history.findLast(({ status }) => status !== 'undone'));
  const other = revision?.environment;
  if (!other || other === environment.name || options.adopt) return undefined;
  const names = await Promise.all([file, entry?.project.file ?? file].map(environmentNames));
  if (!names.flat().includes(other)) return undefined;
  return {
    reason: 'OtherEnvironment',
    message: `${environment.name} points at the release ${environment.release} that ${other} deployed, in the same cluster and namespace`,
    remedy: `Give each its own context or namespace in ship.yaml. To take the release from ${other}, pass --adopt.`,
  };
}
