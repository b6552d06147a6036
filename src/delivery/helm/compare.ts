import { isWithin } from '../../kubernetes/apply/drift.js';
import { withoutDuplicates } from '../../kubernetes/apply/duplicates.js';
import { ignoredPaths, staysHeadless } from '../../kubernetes/apply/kept-values.js';
import { dryRunnerOf } from '../../kubernetes/apply/schema.js';
import type { ApiError, ClusterReader } from '../../kubernetes/cluster.js';
import { groupOf, refOf } from '../../kubernetes/objects/object.js';
import { hashFor } from '../../kubernetes/objects/ownership-labels.js';
import { isJob } from '../../kubernetes/objects/pods.js';
import { sameContent } from '../../kubernetes/objects/server-set.js';
import type { Call } from '../../system/logger.js';
import { someOf } from '../../system/quantities.js';
import type { Change } from '../change.js';
import { isImmutable, mayReplace } from '../replace.js';
import { withLiveImages } from '../unbuilt-images.js';
import { dryRun } from './dry-run.js';
import { trialOf, type Write } from './write.js';

export type Comparing = {
  /** Why the server cannot be asked. */
  unchecked?: string;
  /** References of images that are not built yet. */
  unbuilt: readonly string[];
};

/** What an upgrade would do to one object. No `change` where it is as Helm stored it, and has not drifted. */
export async function compare(
  write: Write,
  { unchecked, unbuilt }: Comparing,
  cluster: ClusterReader,
  call: Call,
): Promise<{ change?: Change; refusal?: ApiError }> {
  const { wanted, stored, live, serverSide } = write;
  const trial = trialOf(write);
  const asStored = sameContent(stored, wanted);
  // A Job that has run may have been cleaned up.
  if (!live && asStored && isJob(wanted)) return {};
  // On the client's side Helm does not look at a live custom resource, so it could not fix one.
  const fixes = serverSide || !/\./.test(groupOf(wanted)) || groupOf(wanted).endsWith('.k8s.io');
  if (live && asStored && (!fixes || isWithin(trial.wanted, live))) return {};

  const server = dryRunnerOf(cluster, unchecked);
  const { object: single } = withoutDuplicates(trial.wanted);
  const standIn = live && withLiveImages(single, live, unbuilt);
  const tried = await dryRun({ ...trial, wanted: standIn?.object ?? single }, server, call);
  const after = standIn?.undo(tried.after) ?? wanted;
  if (asStored && !tried.refusal && sameContent(live && withoutDuplicates(live).object, after)) return {};

  const isHeadless = live !== undefined && staysHeadless(wanted, live);
  // An undo could not make again what the release has only just taken over.
  const replaces = live && stored && (isHeadless || isImmutable(tried.refusal)) && mayReplace(wanted, live);
  // The new one is tried under another name. The old one still holds its ports and addresses.
  const renamed = () => ({ ...single, metadata: { ...single.metadata, name: `ship-${hashFor(single)}` } });
  const { refusal } = replaces ? await dryRun({ wanted: renamed(), serverSide }, server, call) : tried;
  const isForApply = !serverSide && refusal?.message.includes('duplicate entries');
  const isExcused = isForApply || (replaces && refusal?.message.includes('already allocated'));

  const { repeated } = withoutDuplicates(wanted);
  const ignored = live && !tried.refusal ? ignoredPaths(trial.wanted, live, after) : [];
  const notes = [
    repeated.length > 0 && `has ${someOf(repeated)} twice, and gets the later one`,
    tried.unknown.length > 0 && `has the unknown field ${someOf(tried.unknown)}, which the server drops`,
    ignored.length > 0 && `keeps its ${someOf(ignored)}: the server ignores the manifest's value`,
    isHeadless &&
      !replaces &&
      'stays headless, since the server keeps its clusterIP. The annotation ship/replace: "true" has it made again',
  ];
  const change: Change = {
    ...{ ...refOf(wanted), action: live ? 'update' : 'create', object: wanted },
    ...(live && stored && !asStored ? { before: stored, after: wanted } : { before: live, after }),
    first: replaces ? ['delete'] : undefined,
    notes: notes.flatMap((note) => note || []),
    unchecked: isForApply ? 'only a patch takes a list with a key twice' : unchecked,
  };
  return { change, refusal: isExcused ? undefined : refusal };
}
