import type { Change } from '../../delivery/change.js';
import type { Bumped } from '../../delivery/delivery.js';
import { diffOf } from '../../delivery/describe.js';
import type { Image } from '../../image/image.js';
import { inputsOf } from '../../image/inputs.js';
import { tagOf } from '../../image/tag.js';
import { sameContent } from '../../kubernetes/objects/server-set.js';
import { checkWorkingTree, manifestInputs } from '../../release/working-tree.js';
import type { ReadContext } from '../../tasks/context.js';
import { deliveryOf } from '../../tasks/delivery.js';
import type { Entry } from './history.js';

/** What stands between Git and the cluster. */
export type Drift = {
  /** The commit that the cluster was compared with. */
  source: string;
  /** The comparison took in uncommitted changes. */
  dirty?: true;
  /** What a deploy would do, new images aside. Under a controller, what that has yet to apply. */
  changes: (Pick<Change, 'action' | 'kind' | 'namespace' | 'name'> & { diff?: string })[];
  /** The images to which that commit gives another tag than the deployed one. */
  images: { name: string; deployed?: string; tag: string }[];
};

export async function driftOf(
  rendered: Promise<Bumped>,
  current: Entry | undefined,
  context: ReadContext,
): Promise<Drift> {
  const [found, { commit }, { dirty }, images] = await Promise.all([
    rendered.then(async (bumped) => (await deliveryOf(context)).diff(bumped)),
    context.source().then((source) => source.state()),
    context
      .source()
      .then((source) =>
        checkWorkingTree(source, [manifestInputs(context.project, source.root)], { allowDirty: true, warn() {} }),
      ),
    newerImages(current?.images ?? [], context),
  ]);
  const changes = found.changes
    // An update that changes only ship's own marks is no difference to anyone.
    .filter(({ action, before, after, first }) => action !== 'update' || first?.length || !sameContent(before, after))
    .map((change) => {
      const { action, kind, namespace, name } = change;
      return { action, kind, namespace, name, diff: diffOf(change) || undefined };
    });
  return { source: commit, dirty: dirty || undefined, changes, images };
}

async function newerImages(deployed: Image[], { project, source }: ReadContext): Promise<Drift['images']> {
  const repository = await source();
  const all = await Promise.all(
    project.images.map(async (config) => {
      const running = deployed.find(({ name }) => name === config.name);
      if (!running) return [];
      const { sha } = await repository.lastChange(inputsOf(project, config, repository.root));
      const tag = tagOf(config, sha);
      return tag === running.tag ? [] : [{ name: config.name, deployed: running.tag ?? running.digest, tag }];
    }),
  );
  return all.flat();
}
