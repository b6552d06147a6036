import { namesOf } from '../../config/project.js';
import { type KubeObject, refOf } from '../../kubernetes/objects/object.js';
import { sameContent } from '../../kubernetes/objects/server-set.js';
import { redactCredentials } from '../../lint/rules/credentials.js';
import { isSecret, redactSecretValues } from '../../manifests/secrets.js';
import { CHECKSUM_KEY } from '../../manifests/supplied-secrets.js';
import { readRecordSecrets } from '../../release/record-secrets.js';
import { failureOf, ShipError, UsageError } from '../../system/errors.js';
import type { ReadContext } from '../../tasks/context.js';
import { branchOf, targetIn } from '../../tasks/delivery.js';
import { renderWith } from '../../tasks/release-objects.js';
import type { Setting } from '../clients.js';
import { type Comparison, compare } from '../compare.js';
import { type Entry, readHistory } from '../inspect/history.js';
import { inspecting } from '../inspect/inspection.js';
import { diffOf, keyIn } from '../preview/diffs.js';
import type { ObjectDiff } from '../preview-result.js';

/** `ENV`, or `ENV@N`. No `setting` where the environment does not have this release. */
export type Operand = { environment: string; number?: number; setting?: Setting };

/** No `release` where nothing is deployed. */
type Side = Partial<Pick<Entry, 'release' | 'source'>> & { environment: string; cluster?: string };

/** The document of `ship diff --output json`, for one release. */
export type Difference = Comparison & { name: string; cluster?: string; from: Side; to: Side; changes: ObjectDiff[] };

export async function differenceOf(a: Operand, b: Operand, setting: Setting): Promise<Difference> {
  const [from, to] = await Promise.all([read(a), read(b)]);
  const comparison = await inspecting(setting, ({ context }) => compare(from, to, context));
  const unread = [from, to].flatMap(({ side, unread }) => (unread ? `Objects of ${side.environment}: ${unread}` : []));
  return {
    ...{ ...namesOf(setting.project), from: from.side, to: to.side, ...comparison },
    changes: unread.length > 0 ? [] : changesBetween(from.objects, to.objects),
    unchecked: [...comparison.unchecked, ...unread, ...from.unsettled, ...to.unsettled],
  };
}

async function read({ environment, number, setting }: Operand) {
  const nothing = {
    side: { environment } as Side,
    images: [] as Entry['images'],
    objects: [] as KubeObject[],
    unread: '',
    unsettled: [] as string[],
  };
  if (!setting) return nothing;
  return inspecting(setting, async ({ context }) => {
    const { entries, record } = await readHistory(context);
    const entry = entries.find(({ release, current }) => (number ? release === number : current));
    if (!entry && number)
      throw new UsageError({
        reason: 'UnknownRelease',
        message: `the history of ${environment} has no release ${number}`,
        remedy: `See ship history ${environment}.`,
      });
    if (!entry) return nothing;
    const { release, source, images } = entry;
    const found = {
      ...nothing,
      source,
      images,
      unsettled: entries.flatMap((later) =>
        !number && later.release > release && later.status !== 'undone'
          ? `Release ${later.release} of ${environment}: it is ${later.status}, and may be what runs there`
          : [],
      ),
      side: { environment, cluster: context.project.environment.cluster, release, source },
    };
    const recorded = async () => {
      const names = record?.history.find((revision) => revision.number === release)?.manifests;
      if (!names) throw new ShipError({ reason: 'NotRecorded', message: `those of release ${release} were not kept` });
      const target = await targetIn(context);
      return (await readRecordSecrets(target.cluster, target.release, names)) as KubeObject[];
    };
    try {
      const objects = await (record ? recorded() : inGit(number ? entry.commit : undefined, context));
      return { ...found, objects: comparable(objects, await context.namespace()) };
    } catch (error) {
      return { ...found, unread: failureOf(error).message };
    }
  });
}

/** At `commit`, or as the branch has them now, which is what the controller applies. */
async function inGit(commit: string | undefined, context: ReadContext): Promise<KubeObject[]> {
  const own = await branchOf(context);
  const branch = async () => (commit ? { ...own, checkout: () => own.checkoutAt(commit, context) } : own);
  return (await renderWith([], { ...context, branch })).manifests.map(({ object }) => object);
}

/** Without what differs between any two environments: the release's own namespace, and the key of a checksum. */
function comparable(objects: KubeObject[], home: string): KubeObject[] {
  for (const object of objects.filter(isSecret)) redactSecretValues(object);
  redactCredentials(objects);
  return objects.map((object) => {
    const { namespace, annotations: { [CHECKSUM_KEY]: _key, ...annotations } = {}, ...metadata } = object.metadata;
    const kept = {
      ...(namespace !== home && { namespace }),
      ...(Object.keys(annotations).length > 0 && { annotations }),
    };
    return { ...object, metadata: { ...metadata, ...kept } };
  });
}

function changesBetween(from: KubeObject[], to: KubeObject[]): ObjectDiff[] {
  const byKey = (objects: KubeObject[]) => new Map(objects.map((object) => [keyIn('', object), object]));
  const [old, next] = [byKey(from), byKey(to)];
  return [...new Map([...old, ...next])].flatMap(([key, object]) => {
    const [before, after] = [old.get(key), next.get(key)];
    if (sameContent(before, after)) return [];
    const change = diffOf({
      ...refOf(object),
      action: !before ? 'create' : after ? 'update' : 'delete',
      before,
      after,
    });
    // A checksum alone repeats the change to a ConfigMap or Secret.
    return change.action === 'update' && !change.diff ? [] : [change];
  });
}
