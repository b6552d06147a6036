import { posix } from 'node:path';
import { schemaFaults } from '../../kubernetes/apply/schema.js';
import { type KubeObject, keyOf, nameOf, refOf } from '../../kubernetes/objects/object.js';
import { pathsOf } from '../../release/working-tree.js';
import type { Failure } from '../../system/errors.js';
import { someOf } from '../../system/quantities.js';
import type { Diff } from '../change.js';
import type { Bumped } from '../delivery.js';
import { expectedOf, placed } from './expected.js';
import { changesBetween, renderPast } from './releases.js';
import { findSources, findUnread } from './sources.js';
import type { GitOpsTarget } from './target.js';
import { staleImage } from './workloads.js';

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
  if (!unseen) await Promise.all(changes.map(({ object }) => object && warnOfFields(object, target)));
  const changed = new Set(changes.map(keyOf));
  const standing = wanted.map(({ object }) => refOf(object)).filter((ref) => !changed.has(keyOf(ref)));
  return { changes, standing, findings: [], inventory: [], refusal: await whyNotApplied(bumped, target) };
}

/** Only a warning: a controller may drop a field, or decrypt or substitute first. */
async function warnOfFields(object: KubeObject, target: GitOpsTarget): Promise<void> {
  const faults = 'sops' in object ? [] : schemaFaults(object, await target.cluster.schemas(object.apiVersion, target));
  if (faults.length > 0) target.warn(`${nameOf(object)} does not fit the cluster's schema: ${someOf(faults, 3)}`);
}

/** What would make the commit pointless. */
async function whyNotApplied(bumped: Bumped, target: GitOpsTarget): Promise<Failure | undefined> {
  const { app, branch, project } = target;
  const images = bumped.images.filter(({ name }) => project.images.some((one) => one.name === name && one.bump));
  for (const { object } of app.rendering.transform ? bumped.manifests : []) {
    const stale = staleImage(object, { images });
    if (stale)
      return {
        reason: 'Overridden',
        object: nameOf(app.ref),
        message: `with the images or patches of ${nameOf(app.ref)}, ${nameOf(object)} ${stale}`,
        remedy: `Remove that override from ${nameOf(app.ref)}.`,
      };
  }
  const location = await branch.location(target);
  const sources = location && (await findSources(app, location));
  if (!location || !Array.isArray(sources)) return undefined;
  const named = project.environment.manifests;
  const known = new Set(named.flatMap(pathsOf).map((path) => posix.join(location.folder, path)));
  const unknown = sources
    .flatMap(({ files = [] }) => files)
    .filter((file) => !known.has(posix.normalize(file)) && !file.endsWith('/values.yaml'));
  if (unknown.length > 0)
    target.warn(
      `${nameOf(app.ref)} also reads ${someOf(unknown)}: list that under values in ship.yaml, in the same order`,
    );
  return findUnread(app, sources, location.folder, bumped, named);
}
