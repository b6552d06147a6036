import { BUILT_IN_PIPELINES } from '../config/pipeline-file.js';
import type { Project } from '../config/project.js';
import { isDirect } from '../config/project.js';
import type { ClusterReader } from '../kubernetes/cluster.js';
import { belongsTo, isNeverDeleted } from '../kubernetes/objects/ownership-labels.js';
import type { Manifest } from '../manifests/manifest.js';
import type { Call } from '../system/logger.js';
import type { Finding } from './finding.js';
import { inspect } from './inspect.js';
import type { LintInput } from './rules/release.js';
import { lintSettings } from './settings.js';

/** `dir` is where the manifests were read. `cluster` is absent where there is none to ask. */
type Place = Call & Pick<LintInput, 'platformsOf'> & { dir: string; namespace: string; cluster?: ClusterReader };

// No report shows more, and a deploy waits on this.
const MOST_LOCATED = 500;

/** The rules as a deploy runs them. */
export async function lintRelease(manifests: readonly Manifest[], project: Project, place: Place): Promise<Finding[]> {
  const { environment } = project;
  const release = { namespace: place.namespace, name: environment.release };
  const prunes = environment.delivery === 'apply' && place.cluster !== undefined;
  return inspect(manifests, {
    ...(await lintSettings(project)),
    ...place,
    mostLocated: MOST_LOCATED,
    othersMaySupply: !isDirect(environment) || !place.cluster || !BUILT_IN_PIPELINES.includes(environment.pipeline),
    prunes: (live) => prunes && belongsTo(live, release) && !isNeverDeleted(live),
  });
}
