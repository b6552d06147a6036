import type { KubeObject } from '../../kubernetes/objects/object.js';
import { typeOf } from '../../kubernetes/objects/object.js';
import { CRD } from '../../kubernetes/objects/ownership-labels.js';
import { isJob } from '../../kubernetes/objects/pods.js';
import { contentOf } from '../../kubernetes/objects/server-set.js';
import {
  currentOf,
  descriptionOf,
  hookObjectsOf,
  isDeployed,
  isServerSide,
  objectsOf,
  type Revision,
} from '../../manifests/chart/history.js';
import { hooksOf } from '../../manifests/chart/output.js';
import { entriesOf } from '../../manifests/chart/values.js';
import type { Edits } from '../../manifests/edits.js';
import type { HelmInput } from '../../manifests/helm-input.js';
import type { Manifest } from '../../manifests/manifest.js';
import { contentHash, isRecord, valueAt } from '../../system/data.js';
import { ShipError, UsageError } from '../../system/errors.js';
import type { Transition } from './plan.js';

/** What the release is to be: a chart to install, or an earlier revision to roll back to. */
export type Wanted = {
  manifests: Manifest[];
  hooks: KubeObject[];
  /** From `crds/`. Helm creates these at the first install, and leaves them to ship from then on. */
  definitions: Manifest[];
  version: string;
} & ({ installation: HelmInput; description: string } | { revision: Revision });

type Bumped = { manifests: Manifest[]; edits: Edits };

const BY_SHIP = 'Deployed by ship';

const isHook = ({ object }: Manifest) => hooksOf(object).length > 0;
const isDefinition = ({ file = '' }: Manifest) => /(^|\/)crds\//.test(file) && !file.includes('/templates/');
const short = (value: unknown) => contentHash(value).slice(0, 16);
const objectsMark = (objects: KubeObject[]) => `objects ${short(objects)}`;
// An undo keeps the Jobs that ran last, so they do not tell one revision from another.
const withoutJobs = (manifests: Manifest[]) => manifests.flatMap(({ object }) => (isJob(object) ? [] : object));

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
  const description = `${BY_SHIP} (${[objectsMark(withoutJobs(manifests)), inputs].filter(Boolean).join(', ')})`;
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

/** `major` is Helm's version. A release goes on server-side or client-side as it began. */
export function transitionOf(next: Wanted, history: Revision[], major: number): Transition {
  const current = currentOf(history);
  const model = 'revision' in next ? next.revision : current && history.at(-1);
  return {
    from: objectsOf(current),
    to: next.manifests.map(({ object }) => object),
    hooks: { from: hookObjectsOf(current), to: next.hooks },
    goingBack: 'revision' in next,
    serverSide: major > 3 && (!model || isServerSide(model)),
  };
}

/** The keys of the values that someone gave Helm for the running revision, and that `next` goes without. */
export function droppedValues(next: Wanted, history: Revision[]): string[] {
  const current = currentOf(history);
  if (!('installation' in next) || descriptionOf(current, history).startsWith(BY_SHIP)) return [];
  return [...entriesOf(current?.stored().config)]
    .filter(({ path, value }) => !isRecord(value) && path.every((step) => typeof step === 'string'))
    .flatMap(({ path }) => (valueAt(next.installation.values, path) === undefined ? path.join('.') : []));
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
  const comparable = (objects: KubeObject[]) =>
    objects
      .filter((object) => !isJob(object) && typeOf(object) !== CRD)
      .map((object) => contentHash(contentOf(object)))
      .sort()
      .join();
  const all = manifests.map(({ object }) => object);
  // Descriptions once covered the Jobs too.
  const marks = [withoutJobs(manifests), all].map(objectsMark);
  const [withHooks, plain] = [comparable(all), comparable(all.filter((object) => hooksOf(object).length === 0))];
  const good = history.filter(({ status }) => status === 'deployed' || status === 'superseded');
  const found =
    good.findLast(
      (revision) =>
        marks.some((mark) => descriptionOf(revision, history).includes(mark)) ||
        comparable([...objectsOf(revision), ...hookObjectsOf(revision)]) === withHooks,
    ) ?? good.findLast((revision) => comparable(objectsOf(revision)) === plain);
  if (found) return found;
  throw new ShipError({
    reason: 'RevisionGone',
    message: "That release is no longer in Helm's history",
    remedy: 'Check out its commit, and deploy that with --retry.',
  });
}
