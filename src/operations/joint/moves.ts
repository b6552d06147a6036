import { isDirect } from '../../config/project.js';
import { refOfChange } from '../../delivery/change.js';
import { type KubeObject, keyOf, nameOf } from '../../kubernetes/objects/object.js';
import { belongsTo, belongsToHelm } from '../../kubernetes/objects/ownership-labels.js';
import { groupBy } from '../../system/data.js';
import type { Member } from './member.js';

const byCluster = (members: readonly Member[]) =>
  groupBy(
    members.filter(({ project }) => isDirect(project.environment)),
    ({ project: { environment } }) => environment.cluster ?? environment.context,
  ).values();

/** Lets each release take objects over from the others. One that two of them list is refused once all are planned. */
export async function allowMoves(members: readonly Member[]): Promise<void> {
  for (const group of byCluster(members)) {
    // One whose cluster cannot be reached fails by itself.
    const ids = await Promise.all(group.map(({ run }) => run.clients.release().catch(() => undefined)));
    const ownerOf = (live: KubeObject) =>
      group[ids.findIndex((id) => id && (belongsTo(live, id) || belongsToHelm(live, id)))];
    for (const member of group) {
      const mayTake = (live: KubeObject) => {
        const owner = ownerOf(live);
        if (!owner || owner === member) return false;
        const { manifests } = owner.run.request.values;
        return member.state === 'waiting' || !manifests?.some(({ object }) => nameOf(object) === nameOf(live));
      };
      member.run.joint.moves = { away: [], mayTake };
    }
  }
}

/** Notes what one release would delete and another has. Gives those that are to be planned again without it. */
export function findMoves(members: readonly Member[]): Member[] {
  return [...byCluster(members)].flatMap((group) => {
    const changesOf = ({ run }: Member) => run.request.values.changes ?? [];
    const heirs = new Map(
      group.flatMap((member) =>
        [
          ...changesOf(member).filter(({ action }) => action !== 'delete'),
          ...(member.run.request.values.standing ?? []),
        ].map((object) => [keyOf(object), member] as const),
      ),
    );
    return group.filter((member) => {
      const going = changesOf(member).filter(
        (change) => change.action === 'delete' && (heirs.get(keyOf(change)) ?? member) !== member,
      );
      for (const change of going)
        member.run.logger('validate').warn(`${nameOf(change)} moves to ${heirs.get(keyOf(change))?.label}`);
      member.run.joint.moves?.away.push(...going.map(refOfChange));
      return going.length > 0;
    });
  });
}
