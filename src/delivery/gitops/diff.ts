import { keyOf, nameOf, refOf } from '../../kubernetes/objects/object.js';
import type { Diff } from '../change.js';
import type { Bumped } from '../delivery.js';
import type { GitOpsTarget } from './application.js';
import { expectedOf, placed } from './expected.js';
import { changesBetween, renderPast } from './releases.js';

/** The commit of this branch that the controller last applied. */
export async function appliedCommit(target: GitOpsTarget, tip?: string) {
  const { app, branch } = target;
  const at = tip ?? (await branch.tip(target));
  for (const revision of app.revisions.filter((one) => /^[0-9a-f]{12,64}$/.test(one))) {
    if (at?.startsWith(revision)) return at;
    if (at && (await branch.contains(at, revision, target))) return revision;
  }
  return undefined;
}

/**
 * Compares the release with the commit that the controller last applied. That reads no workload and no Secret, holds
 * for another cluster too, and is not misled by what the controller decrypts or substitutes.
 */
export async function diffInGit(bumped: Bumped, target: GitOpsTarget): Promise<Diff> {
  const { app } = target;
  const { manifests, edits } = bumped;
  const [wanted, { unseen }, applied] = await Promise.all([
    placed(manifests, target),
    expectedOf(manifests, target),
    appliedCommit(target, edits.tip),
  ]);
  if (unseen) target.warn(`${nameOf(app.ref)}: ${unseen}, so the verdict is ${app.controller}'s own`);

  const isApplied = applied === edits.tip && edits.files.length === 0;
  const before = isApplied ? manifests : applied && (await renderPast(applied, target));
  const unchecked = `${app.controller} applies it`;
  const changes = changesBetween(await placed(before || [], target), wanted).map((change) =>
    change.object ? { ...change, unchecked } : change,
  );
  const changed = new Set(changes.map(keyOf));
  const standing = wanted.map(({ object }) => refOf(object)).filter((ref) => !changed.has(keyOf(ref)));
  return { changes, standing, findings: [], inventory: [] };
}
