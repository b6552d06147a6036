import type { KubeObject } from '../../kubernetes/objects/object.js';
import { descriptionOf, hookObjectsOf, isDeployed, objectsOf, type Revision } from '../../manifests/chart/history.js';
import { hooksOf } from '../../manifests/chart/output.js';
import type { Edits } from '../../manifests/edits.js';
import type { HelmInput } from '../../manifests/helm-input.js';
import type { Manifest } from '../../manifests/manifest.js';
import { contentHash } from '../../system/data.js';
import { ShipError, UsageError } from '../../system/errors.js';

/** What the release is to be: a chart to install, or an earlier revision to roll back to. */
export type Wanted = {
  manifests: Manifest[];
  hooks: KubeObject[];
  /** From `crds/`. Helm creates these at the first install, and never touches them again. */
  definitions: Manifest[];
  version: string;
} & ({ installation: HelmInput; description: string } | { revision: Revision });

type Bumped = { manifests: Manifest[]; edits: Edits };

const isHook = ({ object }: Manifest) => hooksOf(object).length > 0;
const isDefinition = ({ file = '' }: Manifest) => /(^|\/)crds\//.test(file) && !file.includes('/templates/');
const short = (value: unknown) => contentHash(value).slice(0, 16);
const objectsMark = (manifests: Manifest[]) => `objects ${short(manifests.map(({ object }) => object))}`;

/** `recalled`: the manifests are those that ship recorded for an earlier release. */
export function wantedOf(
  { manifests, edits: { installation } }: Bumped,
  history: Revision[],
  recalled: boolean,
): Wanted {
  if (recalled) {
    const revision = revisionWith(manifests, history);
    return { ...storedIn(revision), revision };
  }
  if (!installation) throw oneChart();
  const inputs = installation.inputs && `inputs ${short(installation.inputs)}`;
  const description = `Deployed by ship (${[objectsMark(manifests), inputs].filter(Boolean).join(', ')})`;
  const current = history.findLast(isDeployed);
  // Such a chart never renders the same twice, so the same inputs are taken for the same release.
  if (inputs && current && descriptionOf(current, history).includes(inputs))
    return { ...storedIn(current), installation, description };
  return {
    manifests: manifests.filter((manifest) => !isHook(manifest) && !isDefinition(manifest)),
    hooks: manifests.filter(isHook).map(({ object }) => object),
    definitions: manifests.filter(isDefinition),
    version: installation.version,
    installation,
    description,
  };
}

export function oneChart(): UsageError {
  return new UsageError({
    reason: 'InvalidConfig',
    message: 'delivery: helm takes one chart and nothing else',
    remedy: 'Write manifests: { chart: FOLDER, values: [FILE] }, or use delivery: apply.',
  });
}

export const versionOf = (revision: Revision) => String(revision.stored().chart?.metadata?.version);

function storedIn(revision: Revision) {
  const manifests = objectsOf(revision).map((object) => ({ object }));
  return { manifests, hooks: hookObjectsOf(revision), definitions: [], version: versionOf(revision) };
}

/** By its description, or by its objects where ship found the release as it should be and made no revision. */
function revisionWith(manifests: Manifest[], history: Revision[]): Revision {
  const hashes = (objects: KubeObject[]) => objects.map(contentHash).sort().join();
  const comparable = (objects: KubeObject[]) =>
    hashes(objects.filter(({ kind }) => kind !== 'CustomResourceDefinition'));
  const wanted = comparable(manifests.filter((manifest) => !isHook(manifest)).map(({ object }) => object));
  const mark = objectsMark(manifests);
  const found = history
    .filter(({ status }) => status === 'deployed' || status === 'superseded')
    .findLast(
      (revision) => descriptionOf(revision, history).includes(mark) || comparable(objectsOf(revision)) === wanted,
    );
  if (found) return found;
  throw new ShipError({
    reason: 'RevisionGone',
    message: "That release is no longer in Helm's history",
    remedy: 'Check out its commit, and deploy that with --retry.',
  });
}
