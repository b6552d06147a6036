import { resolve } from 'node:path';
import { loadProjects } from '../config/load.js';
import { isDirect, labelOf, type Project } from '../config/project.js';
import { finishPassed } from '../release/final.js';
import { releaseNameOf } from '../release/order.js';
import { currentRevision, type Past, type Revision, wentThrough } from '../release/record.js';
import { failureOf } from '../system/errors.js';
import type { Logger } from '../system/logger.js';
import { someOf } from '../system/quantities.js';
import { restart } from '../tasks/list.js';
import { stepOf } from '../tasks/roles.js';
import { inOrder, needsAmong } from './order.js';
import { Run } from './run.js';

/** One release of the project. `revisions` are its parts of the unfinished changes. */
type Release = { project: Project; run: Run; revisions: Revision[]; pending?: Revision };

/** `isWhole`: every release of the project could be asked. */
type Unfinished = { releases: Release[]; isWhole: boolean };

const pendingIn = ({ record }: Past) => record.history.find(({ status, change }) => status === 'pending' && change);

/** The releases that a killed run was changing together with any of `held`, whose locks this run holds. */
export async function findUnfinished(held: readonly Run[], logger: Logger): Promise<Unfinished | undefined> {
  const signs = held.flatMap((run) => {
    const { project } = run.request;
    const past = run.session.locked?.past;
    const change = past && (pendingIn(past) ?? (past.abandoned ? past.record.history.at(-1) : undefined))?.change;
    const file = change ? resolve(project.dir, change.project) : past?.abandoned && project.entry?.project.file;
    return file ? { run, file } : [];
  });
  const [sign] = signs;
  if (!sign) return undefined;

  const { seen, unseen } = await readAll(sign.run, sign.file, held, logger);
  // A change whose locks are held is under way, unless this run has one of them.
  const ids = new Set(seen.flatMap(({ past }) => (past.heldBy ? [] : (pendingIn(past)?.change?.id ?? []))));
  if (ids.size === 0) return undefined;
  if (unseen.length > 0) logger.warn(`a run was cut off, and what it left is unknown for ${someOf(unseen)}`);
  const releases = seen.map(({ project, run, past }) => {
    const revisions = past.record.history.filter(({ change }) => change && ids.has(change.id));
    return { project, run, revisions, pending: revisions.find(({ status }) => status === 'pending') };
  });
  return { releases, isWhole: unseen.length === 0 };
}

/** The record of each release that `file` lists. */
async function readAll({ request }: Run, file: string, held: readonly Run[], { warn }: Logger) {
  const unseen: string[] = [];
  const without = (what: string) => (error: unknown) => {
    unseen.push(`${what} (${failureOf(error).message})`);
    return [];
  };
  const { project, options, kubeconfig, overrides, connections, signal } = request;
  const selection = { config: file, environment: project.environment.name, overrides, needed: [] };
  const projects: Project[] = await loadProjects(selection).catch(without('the other releases'));
  const own = new Map(await Promise.all(held.map(async (run) => [await run.clients.lockKey(), run] as const)));
  const read = async (one: Project) => {
    const other = new Run({
      ...{ project: one, options, kubeconfig, overrides, connections, signal, title: '', dryRun: false },
      intent: { action: 'deploy' },
      // It runs no step. This one stands for the access that an undo needs.
      steps: [stepOf(restart)],
      values: {},
      emit: (event) => event.type === 'warning' && warn(event.text),
    });
    const run = own.get(await other.clients.lockKey()) ?? other;
    return { project: one, run, past: await run.clients.past() };
  };
  const direct = projects.filter(({ environment }) => isDirect(environment));
  const listed = (await Promise.all(direct.map((one) => read(one).catch(without(labelOf(one)))))).flat();
  const unlisted = held.filter((run) => !listed.some((one) => one.run === run));
  const rest = unlisted.map(async (run) => ({ project: run.request.project, run, past: await run.clients.past() }));
  return { seen: [...listed, ...(await Promise.all(rest))], unseen };
}

/**
 * Finishes each change of which one release was made final, and rolls back the others, dependants first.
 * With `mayResume`, a `ship undo` goes on with one that was killed.
 */
export async function recoverChanges({ releases, isWhole }: Unfinished, mayResume: boolean, logger: Logger) {
  const isDecided = ({ change }: Revision) => {
    const parts = releases.flatMap(({ revisions }) => revisions.filter((one) => one.change?.id === change?.id));
    // What is out of reach may be final. Then all were proven, and a proven release is not undone.
    return parts.some(wentThrough) || (!isWhole && parts.every(({ passed }) => passed));
  };
  const about = (project: Project): Logger => ({
    ...logger,
    progress: (text) => logger.progress(`${labelOf(project)}: ${text}`),
    warn: (text) => logger.warn(`${labelOf(project)}: ${text}`),
  });

  const going: Release[] = [];
  for (const release of releases) {
    const { project, run, pending } = release;
    const { locked } = run.session;
    if (!pending || !locked) continue;
    const isUndo = run.request.intent.action === 'rollback';
    if (pending.passed && isDecided(pending)) {
      await finishPassed(locked, pending);
      about(project).warn(
        `release ${pending.number} by ${pending.by} was cut off once it was proven, and is now final`,
      );
    } else if (!(isUndo && mayResume && pending.restores !== undefined)) {
      going.push(release);
      // Taking back what never went through is the whole undo, also where this run is killed in its turn.
      if (!isUndo || pending.restores !== undefined) continue;
      locked.undoingTo = currentRevision(locked.record)?.number ?? 0;
      await locked.lock.noteUndo(locked.undoingTo);
    }
  }

  const needs = needsAmong(releases);
  const lasting = releases.filter(({ revisions }) =>
    revisions.some((one) => one.irreversible && one.status !== 'undone'),
  );
  const keeperOf = (release: Release) => lasting.find((other) => needs(other).includes(release));
  const undone = going.filter((release) => !lasting.includes(release) && !keeperOf(release));
  const rollBack = async (release: Release) => {
    const keeper = keeperOf(release);
    release.run.joint.undoneWith = undone.map(({ project }) => releaseNameOf(project.environment));
    await release.run.recover(about(release.project), {
      kept: keeper && `after an irreversible step of ${labelOf(keeper.project)}, which needs it`,
    });
    release.run.joint.undoneWith = undefined;
  };
  await inOrder(going, rollBack, { reverse: true });
}
