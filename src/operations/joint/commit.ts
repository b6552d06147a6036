import { readFile } from 'node:fs/promises';
import { relative, resolve, sep } from 'node:path';
import pLimit from 'p-limit';
import { isDirect } from '../../config/project.js';
import type { Checkout, FileEdit } from '../../git/repositories.js';
import { revertLines } from '../../git/revert.js';
import { Stale } from '../../pipeline/task.js';
import { pathsOf } from '../../release/working-tree.js';
import { pause } from '../../system/abort.js';
import { groupBy } from '../../system/data.js';
import { ShipError, usage } from '../../system/errors.js';
import { holds } from '../../system/paths.js';
import { trailersOf, withinDeadline } from '../../tasks/commit.js';
import type { Context } from '../../tasks/context.js';
import { branchOf } from '../../tasks/delivery.js';
import type { RunStep } from '../../tasks/roles.js';
import { reaches } from '../../tasks/roles.js';
import type { Member } from './member.js';

const MOST_ATTEMPTS = 30;
const POLL_MS = 20;

const commitStepOf = ({ run }: Member) =>
  run.request.steps.find((step) => !step.user && reaches(step, 'git-push')) as RunStep;
const editsOf = ({ run }: Member) => run.request.values.edits;

/** Has the releases that commit to one branch do so together. */
export function commitTogether(members: readonly Member[]): void {
  const committing = members.filter((one) => one.project.environment.git && commitStepOf(one));
  const proposing = committing.filter(({ project }) => project.environment.git?.pullRequest);
  if (proposing.length > 0 && !members[0]?.run.request.dryRun)
    throw usage(
      'git.pullRequest takes one release at a time, since a merge cannot keep their order',
      'Choose one with --only and --cluster.',
    );
  // A clone takes one commit at a time, whatever the branch.
  const oneAtATime = pLimit(1);
  for (const group of groupBy(committing, ({ project }) => JSON.stringify(project.environment.git)).values()) {
    const commit = new JointCommit(group);
    for (const member of group)
      member.run.joint.jointCommit = {
        sha: () => commit.made.get(member),
        make(context) {
          commit.arrived.add(member);
          return commit.gather(context).then(() => oneAtATime(() => commit.make(member, context)));
        },
      };
  }
}

/** Where the clusters of a release read the same files, the first one's edits are those that are committed. */
export function dropSharedEdits(member: Member, members: readonly Member[]): void {
  const { entry, environment } = member.project;
  const edits = editsOf(member);
  if (!edits?.files.length || !environment.cluster || !isDirect(environment)) return;
  const earlier = members
    .slice(0, members.indexOf(member))
    .filter(({ project }) => project.entry?.name === entry?.name);
  const read = earlier.flatMap(({ project }) => project.environment.manifests.flatMap(pathsOf));
  const isShared = ({ path }: FileEdit) => read.some((one) => holds(resolve(edits.dir, one), resolve(edits.dir, path)));
  member.run.request.values.edits = { ...edits, files: edits.files.filter((file) => !isShared(file)) };
}

class JointCommit {
  readonly made = new Map<Member, string>();
  readonly arrived = new Set<Member>();
  /** Tips that the branch is known to have left. */
  readonly #outdated = new Set<string | undefined>();

  constructor(private readonly members: readonly Member[]) {}

  /** Waits for those that run side by side, and whose push is their deploy. */
  async gather({ signal }: Context): Promise<void> {
    const isComing = (one: Member) =>
      one.changes &&
      one.state === 'running' &&
      !goesAhead(one) &&
      !this.arrived.has(one) &&
      !one.run.runner.reportOf(commitStepOf(one));
    while (this.members.some(isComing)) await pause(POLL_MS, signal);
  }

  async make(member: Member, context: Context): Promise<string | null> {
    try {
      for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        const made = this.made.get(member);
        if (made) return made;
        if (!(await this.#push(member, context))) return null;
        if (!this.made.has(member)) await pause(Math.random() * Math.min(attempt * 250, 3000), context.signal);
      }
      throw new ShipError({ reason: 'Contention', message: 'the branch moved at each try', remedy: 'Run again.' });
    } finally {
      this.arrived.delete(member);
    }
  }

  /** Resolves to whether there was anything to commit. */
  async #push(leader: Member, context: Context): Promise<boolean> {
    const branch = await branchOf(context);
    const { dir = '', tip = '' } = editsOf(leader) ?? {};
    // A controller would apply what has come since, so that must be validated first.
    if (this.#outdated.has(tip) && !isDirect(leader.project.environment))
      throw new Stale(`${await branch.describe()} has moved`, 'edits');
    const checkout = this.#outdated.has(tip) ? await branch.checkout(context) : { dir, tip };
    const isDue = (one: Member) =>
      one.changes &&
      !this.made.has(one) &&
      !one.error &&
      !one.run.request.values.source?.dirty &&
      (isDirect(one.project.environment) || editsOf(one)?.tip === checkout.tip) &&
      (goesAhead(one) || this.arrived.has(one));
    const batch = this.members.filter((one) => isDue(one) && editsOf(one)?.files.length);
    const files = await merged(batch, leader, checkout);
    if (files.length === 0) return false;

    const parts = batch.map(async (one) => {
      const { source = { head: '', commit: '', dirty: false }, images } = one.run.request.values;
      const trailers = await trailersOf({ source, images }, one.run.clients.read(context));
      return { ...trailers, files: placed(one, leader).map(({ path }) => path) };
    });
    const sha = await branch.prepare(checkout.tip, files, await Promise.all(parts));
    await Promise.all(batch.map((one) => one.run.record(commitStepOf(one), { saved: { sha } })));
    const pushed = await withinDeadline(context, (call) => branch.publish(sha, call));
    this.#outdated.add(checkout.tip);
    if (pushed === 'published') for (const one of batch) this.made.set(one, sha);
    return true;
  }
}

/** Whether its edits may be committed before its turn: nothing applies them, or nothing of it has to run first. */
function goesAhead(member: Member): boolean {
  const { environment } = member.project;
  return isDirect(environment) || (environment.delivery === 'none' && member.rest[0] === commitStepOf(member));
}

/** Its edits, with their paths from the folder of `leader`. */
function placed(member: Member, leader: Member): FileEdit[] {
  const { dir, environment } = member.project;
  const files = editsOf(member)?.files ?? [];
  if (environment.git?.repository) return files;
  return files.map((file) => ({
    ...file,
    path: relative(leader.project.dir, resolve(dir, file.path)).replaceAll(sep, '/'),
  }));
}

/** All their edits, made on `checkout`. */
async function merged(batch: readonly Member[], leader: Member, { dir, tip }: Checkout): Promise<FileEdit[]> {
  const files = new Map<string, FileEdit>();
  for (const member of batch)
    for (const { path, before, after } of placed(member, leader)) {
      const read = () =>
        editsOf(member)?.tip === tip ? before : readFile(resolve(dir, path), 'utf8').catch(() => null);
      const known = files.get(path);
      const current = known ? known.after : await read();
      const result =
        current === before || current === after ? { text: after } : revertLines(after, before ?? '', current ?? '');
      if ('conflict' in result)
        throw new ShipError({
          ...{ reason: 'EditConflict', file: path, line: result.conflict },
          message: `${member.label} changes a line that ${known ? 'another release changes too' : 'a newer commit has changed'}`,
          remedy: known ? 'Give each release its own file or value.' : 'Pull, and run again.',
        });
      files.set(path, { path, before: known ? known.before : current, after: result.text });
    }
  return [...files.values()].filter(({ before, after }) => before !== after);
}
