import { keyOf, nameOf, refOf } from '../../kubernetes/objects/object.js';
import type { ReadContext } from '../../tasks/run-context.js';
import type { Diff } from '../change.js';
import type { Bumped } from '../delivery.js';
import type { Application } from './application.js';
import { expectedOf, placed } from './expected.js';
import { branchOf, changesBetween, renderPast } from './renders.js';

/** The commit of this branch that the controller last applied. */
export async function appliedCommit(app: Application, context: ReadContext, tip?: string) {
  const branch = await branchOf(context);
  const at = tip ?? (await branch.tip(context));
  for (const revision of app.revisions.filter((one) => /^[0-9a-f]{12,64}$/.test(one))) {
    if (at?.startsWith(revision)) return at;
    if (at && (await branch.contains(at, revision, context))) return revision;
  }
  return undefined;
}

/**
 * Compares the release with the commit that the controller last applied. That reads no workload and no Secret, holds
 * for another cluster too, and is not misled by what the controller decrypts or substitutes.
 */
export async function diffInGit(bumped: Bumped, app: Application, context: ReadContext): Promise<Diff> {
  const { manifests, edits } = bumped;
  const [wanted, { blind }, applied] = await Promise.all([
    placed(manifests, app, context),
    expectedOf(manifests, app, context),
    appliedCommit(app, context, edits.tip),
  ]);
  if (blind) context.warn(`${nameOf(app.ref)}: ${blind}, so the verdict is ${app.controller}'s own`);

  const isApplied = applied === edits.tip && edits.files.length === 0;
  const before = isApplied ? manifests : applied && (await renderPast(applied, context, app.release));
  const unchecked = `${app.controller} applies it`;
  const changes = changesBetween(await placed(before || [], app, context), wanted).map((change) =>
    change.object ? { ...change, unchecked } : change,
  );
  const changed = new Set(changes.map(keyOf));
  const standing = wanted.map(({ object }) => refOf(object)).filter((ref) => !changed.has(keyOf(ref)));
  return { changes, standing, findings: [], inventory: [] };
}
