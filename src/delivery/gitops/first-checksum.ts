import { isDeepStrictEqual } from 'node:util';
import { type KubeObject, keyOf } from '../../kubernetes/objects/object.js';
import { podTemplateOf } from '../../kubernetes/objects/pods.js';
import { checksumOf } from '../../manifests/checksum.js';
import type { Manifest } from '../../manifests/manifest.js';
import { once } from '../../system/once.js';
import { releasesOf, renderAt, renderPast } from './renders.js';
import type { InGit } from './target.js';

const byKey = (manifests: Manifest[]) => new Map(manifests.map(({ object }) => [keyOf(object), object]));

/**
 * Whether a workload gets its first checksum now, told from Git. The cluster could not tell: a controller may have
 * applied a new ConfigMap already, while the pods still run on the old.
 */
export function firstChecksumInGit(inGit: InGit, appliedCommit?: () => Promise<string | undefined>) {
  const unbumped = once(async () => byKey(await renderAt(undefined, inGit)));
  const released = once(async () => {
    const sha = (await releasesOf(inGit)).find(({ reverted }) => !reverted)?.sha ?? (await appliedCommit?.());
    const manifests = sha && (await renderPast(sha, inGit));
    return manifests ? byKey(manifests) : undefined;
  });

  return async (workload: KubeObject, uses: KubeObject[]): Promise<boolean> => {
    const written = (await unbumped()).get(keyOf(workload));
    if (!written || !isDeepStrictEqual(podTemplateOf(written), podTemplateOf(workload))) return true;
    const before = await released();
    const checksum = (objects: KubeObject[]) => checksumOf(objects.map((object) => ({ object })));
    return before !== undefined && checksum(uses) !== checksum(uses.flatMap((used) => before.get(keyOf(used)) ?? []));
  };
}
