import { belongsTo, isNeverDeleted } from '../kubernetes/objects/ownership-labels.js';
import type { Manifest } from '../manifests/manifest.js';
import type { ReadContext } from '../tasks/run-context.js';
import type { Finding } from './finding.js';
import { inspect } from './inspect.js';
import { lintSettings } from './settings.js';

/** `direct` and `prunes` are the delivery's. `online`: it has a cluster to ask. */
type Delivered = { dir: string; direct: boolean; prunes: boolean; online: boolean };

// No report shows more, and a deploy waits on this.
const MOST_LOCATED = 500;
const OWN_PIPELINES = ['default', 'build', 'deploy'];

/** The rules as a deploy runs them. */
export async function lintRelease(
  manifests: readonly Manifest[],
  { dir, direct, prunes, online }: Delivered,
  context: ReadContext,
): Promise<Finding[]> {
  const { project, signal } = context;
  const [settings, namespace, cluster] = await Promise.all([
    lintSettings(project),
    context.namespace(),
    online ? context.cluster() : undefined,
  ]);
  const release = { namespace, name: project.environment.release };
  return inspect(manifests, {
    ...{ ...settings, dir, namespace, cluster, signal },
    mostLocated: MOST_LOCATED,
    othersMaySupply: !direct || !OWN_PIPELINES.includes(project.environment.pipeline),
    prunes: (live) => prunes && belongsTo(live, release) && !isNeverDeleted(live),
  });
}
