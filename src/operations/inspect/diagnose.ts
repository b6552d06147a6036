import { resolve } from 'node:path';
import type { Environment } from '../../config/project.js';
import type { ClusterReader } from '../../kubernetes/cluster.js';
import { readObjects } from '../../manifests/objects.js';
import { openText } from '../../manifests/sources/text-file.js';
import { type Examining, examine, type Health, type ObjectHealth, worstOf } from '../../rollout/examine.js';
import { judgeSaved, type SavedVerdict } from '../../rollout/saved.js';
import { ShipError, usage } from '../../system/errors.js';
import type { ReadContext } from '../../tasks/context.js';
import { type ReleaseObjects, releaseObjectsOf } from '../../tasks/release-objects.js';
import { findCanaries, markCanaries } from './canaries.js';
import type { Inspection } from './inspection.js';
import { findTargets, searchNamespace, type Target } from './targets.js';

/** The document of `ship diagnose --output json`. */
export type Diagnosis = {
  outcome: 'done';
  environment?: string;
  context: string;
  namespace: string;
  health: Health;
  objects: ObjectHealth[];
  warnings: string[];
};

type Place = Omit<Examining, 'logs'> & {
  cluster: ClusterReader;
  namespace: string;
  warnings: string[];
  context?: ReadContext;
};

/** The named objects; with none, the whole namespace. */
export async function diagnoseLive(targets: Target[], place: Place): Promise<Diagnosis> {
  const { cluster, namespace } = place;
  const subjects = await (targets.length > 0
    ? findTargets(cluster, namespace, targets, place)
    : searchNamespace(cluster, namespace, place));
  if (subjects.length > 0) return diagnose({ subjects, mayBeAbsent: true }, place);
  throw new ShipError({
    reason: 'NotFound',
    message: `there is no workload in the namespace ${namespace} of ${cluster.identity.context}`,
    remedy: 'Choose the place with --namespace and --context.',
  });
}

/** The release's objects, unless `targets` or `all` ask for others in its namespace. */
export async function diagnoseRelease(inspection: Inspection, targets: Target[], all: boolean): Promise<Diagnosis> {
  const { context, warnings } = inspection;
  const { name, release, restarts, health } = context.project.environment;
  const [cluster, namespace] = await Promise.all([context.cluster(), context.options.namespace ?? context.namespace()]);
  const place = { ...context, cluster, namespace, restarts, health, warnings, context };
  if (all || targets.length > 0) return { ...(await diagnoseLive(targets, place)), environment: name };
  const found = await releaseObjectsOf(context);
  if (found.subjects.length > 0) return { ...(await diagnose(found, place)), environment: name };
  throw new ShipError({
    reason: 'NotDeployed',
    message: `ship has not deployed ${release} to the namespace ${namespace} of ${cluster.identity.context}`,
    remedy: 'Name an object, as in Deployment/api, or pass --all for the whole namespace.',
  });
}

/** The document of `ship diagnose --file FILE --output json`. */
type FileDiagnosis = { outcome: 'done'; verdicts: SavedVerdict[]; warnings: string[] };

export function diagnoseFile(
  file: string,
  { health, restarts }: Pick<Environment, 'health' | 'restarts'>,
): FileDiagnosis {
  const objects = readObjects(openText(resolve(file), process.cwd()).text, file).map(({ manifest }) => manifest.object);
  if (objects.length === 0) throw usage(`${file} holds no objects`, 'Save some with kubectl get KIND -o yaml.');
  return { outcome: 'done', verdicts: judgeSaved(objects, { health, restarts }), warnings: [] };
}

async function diagnose({ subjects, mayBeAbsent }: ReleaseObjects, place: Place): Promise<Diagnosis> {
  const { cluster, namespace, warnings, context } = place;
  const canaries = context ? await findCanaries(subjects, context) : [];
  const all = [...subjects, ...canaries.map(({ ref }) => ref)];
  const examined = await examine(cluster, all, { ...place, mayBeAbsent, logs: true, logWaitMs: 20_000 });
  const objects = markCanaries(examined, canaries);
  return { outcome: 'done', context: cluster.identity.context, namespace, health: worstOf(objects), objects, warnings };
}
