import { isDirect } from '../../config/project.js';
import { keyOf, nameOf } from '../../kubernetes/objects/object.js';
import { isShared } from '../../kubernetes/objects/ownership-labels.js';
import { groupBy } from '../../system/data.js';
import { type Failure, ShipError } from '../../system/errors.js';
import type { Member } from './member.js';

/** Stops each release that cannot go with another, once all are planned. */
export async function refuseClashes(members: readonly Member[]): Promise<void> {
  const refuse = ({ run, planning }: Member, failure: Failure) =>
    run.runner.stop(planning.at(-1)?.task.name ?? '', new ShipError(failure));

  const owners = new Map<string, Member>();
  for (const member of members) {
    const { changes = [], standing = [], manifests = [] } = member.run.request.values;
    const objects = [...standing, ...changes.filter(({ action }) => action !== 'delete')].filter(
      (one) => !isShared(one),
    );
    const { context, targetContext, cluster } = member.project.environment;
    for (const object of objects) {
      const key = `${cluster ?? targetContext ?? context} ${keyOf(object)}`;
      const other = owners.get(key) ?? member;
      owners.set(key, other);
      if (other === member) continue;
      const { file, line } = manifests.find((one) => nameOf(one.object) === nameOf(object)) ?? {};
      refuse(member, {
        ...{ reason: 'Ownership', object: nameOf(object), file, line },
        message: `is in both ${other.label} and ${member.label}`,
        remedy: 'Keep it in one release, and have the other name that under needs.',
      });
    }
  }

  const pushed = members.filter(({ project }) => !isDirect(project.environment));
  for (const clusters of groupBy(pushed, ({ project }) => project.entry?.name).values()) {
    const pathsOf = (member: Member) => member.run.request.values.edits?.files.map(({ path }) => path) ?? [];
    const waves = new Map<string, Member>();
    for (const member of clusters)
      for (const file of pathsOf(member)) {
        const other = waves.get(file) ?? member;
        waves.set(file, other);
        const isSameBranch =
          JSON.stringify(other.project.environment.git) === JSON.stringify(member.project.environment.git);
        if (other.project.entry?.wave === member.project.entry?.wave || !isSameBranch) continue;
        refuse(member, {
          ...{ reason: 'SharedFile', file },
          message: `is read for both ${other.label} and ${member.label}, so one commit would deploy both waves`,
          remedy: 'Give each cluster its own files, as in manifests: "clusters/{cluster}", or put them in one wave.',
        });
      }
  }
}
