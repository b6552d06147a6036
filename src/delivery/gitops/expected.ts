import { type KubeObject, type ObjectRef, refOf, typeOf } from '../../kubernetes/objects/object.js';
import { hooksOf } from '../../manifests/chart/output.js';
import type { Manifest } from '../../manifests/manifest.js';
import { accessToFollow } from '../../rollout/describe.js';
import { followed } from '../../rollout/kinds/index.js';
import { deniedOf } from '../access.js';
import { workloadsOf } from './flux.js';
import type { GitOpsTarget } from './target.js';

/** What ship looks for in the cluster. */
export type Expected = {
  /** The objects that have a verdict. */
  objects: KubeObject[];
  /** HelmReleases, whose workloads are in no manifest. */
  charts: KubeObject[];
  /** Why ship cannot see the workloads. */
  unseen?: string;
};

export const isHelmRelease = (subject: KubeObject | ObjectRef) =>
  typeOf(subject) === 'HelmRelease.helm.toolkit.fluxcd.io';

/** Gives each object the namespace that the controller does. */
export async function placed(manifests: readonly Manifest[], { app, cluster, namespace: usual, signal }: GitOpsTarget) {
  return Promise.all(
    manifests.map(async (manifest): Promise<Manifest> => {
      const { namespace: own, ...metadata } = manifest.object.metadata;
      const namespaced = (await cluster.resource(manifest.object, { signal }))?.namespaced ?? true;
      const namespace = (app.forced ? app.namespace : own) || usual;
      return {
        ...manifest,
        object: { ...manifest.object, metadata: namespaced ? { ...metadata, namespace } : metadata },
      };
    }),
  );
}

export async function expectedOf(manifests: readonly Manifest[], target: GitOpsTarget) {
  const { app, health } = target;
  const all = (await placed(manifests, target)).map(({ object }) => object).filter(isLasting);
  const charts = all.filter(isHelmRelease);
  const objects = all.filter((object) => !isHelmRelease(object) && followed([refOf(object)], health).length > 0);
  const expected: Expected = { objects, charts };
  if (app.elsewhere) return { ...expected, unseen: `it deploys to ${app.elsewhere}` };

  const inCharts = charts.map((chart) => ({
    ...{ apiVersion: 'apps/v1', kind: 'Deployment', name: '' },
    namespace: workloadsOf(chart),
  }));
  const needed = accessToFollow([...objects.map(refOf), ...inCharts]);
  const [denied] = needed.length > 0 ? await deniedOf(target.cluster, needed, target) : [];
  const unseen =
    denied && `this user may not ${denied.verb} ${denied.resource} in ${denied.namespace ?? 'the cluster'}`;
  return { ...expected, unseen };
}

// The controller runs a hook, judges it, and may delete it.
function isLasting(object: KubeObject): boolean {
  return hooksOf(object).length === 0 && !object.metadata.annotations?.['argocd.argoproj.io/hook'];
}
