import { labelOf } from '../../config/project.js';
import type { ReadContext } from '../../tasks/context.js';
import type { Setting } from '../clients.js';
import { type Comparison, compare, runningRelease } from '../compare.js';
import { inspecting } from '../inspect/inspection.js';
import type { Performed } from '../perform.js';
import type { ImageChange, Restart } from '../preview-result.js';
import type { Result } from '../result.js';
import { imageChangesOf } from './images.js';
import { restartsOf } from './review.js';

/** `cluster` is absent where ship only commits. */
export type Destination = { cluster?: { context: string; server: string }; namespace: string };

/** What a run would do to one release, as its dry run shows: the facts of the question before it. */
export type Effects = Omit<Comparison, 'images'> & {
  label: string;
  result: Result;
  destination?: Destination;
  images: ImageChange[];
  restarts: Restart[];
  deletions: Result['changes'];
  irreversible: string[];
};

/** Undefined where it cannot be told, which the dry run has reported. */
export function destinationOf(setting: Setting): Promise<Destination | undefined> {
  const { delivery, argocd, targetContext } = setting.project.environment;
  return inspecting(setting, async ({ context }) => {
    const reader = argocd && !targetContext ? context.controller : context.cluster;
    const cluster = delivery === 'none' ? undefined : (await reader()).identity;
    return { cluster, namespace: await context.namespace() };
  }).catch(() => undefined);
}

export async function effectsOf({
  result,
  request,
}: Required<Pick<Performed, 'result' | 'request'>>): Promise<Effects> {
  const { project, steps, values } = request;
  const { changes = [], manifests = [] } = values;
  const [destination, since] = await Promise.all([destinationOf(request), sinceRunning(request, result)]);
  const named = result.images.map((image) => ({ image, built: image.digest !== undefined }));
  const isPlanned = (name: string) => result.steps.some((step) => step.name === name && step.status === 'planned');
  return {
    ...{ commits: [], packages: [], unchecked: [], ...since },
    ...{ label: labelOf(project), result, destination },
    images:
      changes.length > 0
        ? imageChangesOf(changes, named)
        : (since?.images ?? []).flatMap(({ from, to }) => (to ? { from, to } : [])),
    restarts: restartsOf(changes, manifests, destination?.namespace ?? ''),
    deletions: result.changes.filter(({ action }) => action === 'delete'),
    // A dry run that failed has not reached all that the real run may.
    irreversible: steps.flatMap(({ user }) =>
      user?.irreversible && (result.failure || isPlanned(user.name)) ? user.name : [],
    ),
  };
}

/** What a run brings, or would have, over the release before it. Undefined where there is none, or it cannot be read. */
export function sinceRunning(setting: Setting, result: Result): Promise<Comparison | undefined> {
  const read = async (context: ReadContext) => {
    const running = await runningRelease(context, result);
    return running && compare(running, result, context);
  };
  return inspecting(setting, async ({ context }) => (result.source ? read(context) : undefined)).catch(() => undefined);
}
