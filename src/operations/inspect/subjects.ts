import { deliveryOf } from '../../delivery/choose.js';
import { nameOf, refOf } from '../../kubernetes/objects/object.js';
import type { Manifest } from '../../manifests/manifest.js';
import { currentRevision, type ReleaseRecord, readRecord } from '../../release/record.js';
import type { Subject } from '../../rollout/verdict.js';
import { ShipError } from '../../system/errors.js';
import type { ReadContext } from '../../tasks/run-context.js';
import { renderWith } from './drift.js';
import type { Session } from './session.js';

export type ReleaseObjects = {
  subjects: Subject[];
  /** Some may be those of a release that never went through. */
  mayBeAbsent?: boolean;
  /** Why ship cannot see the workloads. */
  blind?: string;
};

const APPLICATIONS = {
  argocd: async () => (await import('../../delivery/gitops/argocd.js')).findArgo,
  flux: async () => (await import('../../delivery/gitops/flux.js')).findFlux,
};

export function inRecord(record: ReleaseRecord): ReleaseObjects {
  return {
    subjects: record.inventory.flatMap(({ step, apiVersion, kind, namespace, name }) =>
      step ? [] : [{ apiVersion, kind, namespace, name }],
    ),
    mayBeAbsent: record.history.at(-1) !== currentRevision(record),
  };
}

/** What a controller makes of the manifests. Objects of the same names here are not those that it keeps elsewhere. */
export async function inGit(manifests: Manifest[], context: ReadContext): Promise<ReleaseObjects> {
  const { environment } = context.project;
  if (environment.delivery !== 'argocd' && environment.delivery !== 'flux')
    return { subjects: [], blind: 'ship only commits to this environment' };
  const app = await (await APPLICATIONS[environment.delivery]())(environment, await context.cluster());
  const { objects, charts, blind } = await (await import('../../delivery/gitops/expected.js')).expectedOf(
    manifests,
    app,
    context,
  );
  return blind
    ? { subjects: [], blind: `${nameOf(app.ref)}: ${blind}` }
    : { subjects: [...objects, ...charts].map(refOf) };
}

/** The release's objects: from the record where there is one, which needs no Git and is what was deployed. */
export async function releaseObjectsOf({ clients, context }: Omit<Session, 'warnings'>): Promise<ReleaseObjects> {
  if ((await deliveryOf(context.project.environment)).direct)
    return inRecord(
      clients.locked?.record ?? (await readRecord(await context.cluster(), await clients.release(), context)),
    );
  const found = await inGit((await renderWith([], context)).manifests, context);
  if (!found.blind) return found;
  throw new ShipError({
    reason: 'WorkloadsUnseen',
    message: `cannot see the release's workloads (${found.blind})`,
    remedy: 'Work in their own cluster: ship diagnose --all --context NAME -n NAMESPACE, or kubectl rollout restart.',
  });
}
