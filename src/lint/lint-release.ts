import { BUILT_IN_PIPELINES } from '../config/pipeline-file.js';
import { isDirect, type Project } from '../config/project.js';
import type { ClusterReader } from '../kubernetes/cluster.js';
import { isLastingHook, isSkipped } from '../kubernetes/objects/hooks.js';
import { nameOf, type ObjectRef } from '../kubernetes/objects/object.js';
import { belongsTo, isNeverDeleted } from '../kubernetes/objects/ownership-labels.js';
import type { Manifest } from '../manifests/manifest.js';
import type { Call } from '../system/logger.js';
import type { Finding } from './finding.js';
import { inspect, lintSettings } from './inspect.js';
import { RULES } from './rules/list.js';
import type { LintInput } from './rules/rule.js';

/** `dir` is where the manifests were read. `cluster` is absent where there is none to ask. */
type Place = Call & Pick<LintInput, 'platformsOf'> & { dir: string; namespace: string; cluster?: ClusterReader };

// No report shows more, and a deploy waits on this.
const MOST_LOCATED = 500;

/** The rules as a deploy runs them. */
export async function lintRelease(manifests: readonly Manifest[], project: Project, place: Place): Promise<Finding[]> {
  const { environment } = project;
  const release = { namespace: place.namespace, name: environment.release };
  const prunes = environment.delivery === 'apply' && place.cluster !== undefined;
  const applied = manifests.filter(({ object }) => environment.delivery !== 'apply' || !isSkipped(object));
  return inspect(applied, {
    ...(await lintSettings(project)),
    ...place,
    mostLocated: MOST_LOCATED,
    othersMaySupply: !isDirect(environment) || !place.cluster || !BUILT_IN_PIPELINES.includes(environment.pipeline),
    prunes: (live) => prunes && belongsTo(live, release) && !isNeverDeleted(live) && !isLastingHook(live),
  });
}

type Compared = { findings: readonly Finding[]; changes: readonly ObjectRef[]; standing: readonly ObjectRef[] };

/** No rule stops a release that is `goingBack` to an earlier one. */
type Policy = { severities: Project['lint']; goingBack: boolean };

// A change to another object can cause these in one that stays as it is.
const ACROSS = ['missing-reference', 'service-port', 'route-backend'];

/** The rules' findings together with those of the comparison with the cluster, and nothing said twice. */
export function merged(linted: readonly Finding[], diff: Compared, { severities, goingBack }: Policy): Finding[] {
  const idOf = (rule: string, { object, file }: Finding) => `${rule} ${object} ${file}`;
  const theirs = new Set(diff.findings.map((finding) => idOf(finding.rule, finding)));
  const ours = new Map(linted.map((finding) => [idOf(finding.rule, finding), finding]));
  const refused = new Set(RULES.flatMap(({ name, refusedByServer }) => (refusedByServer ? name : [])));
  const standing = new Set(diff.standing.map(nameOf));
  for (const change of diff.changes) standing.delete(nameOf(change));
  const changesAny = diff.changes.length > 0;

  return [
    // Where both know a fault, the rule knows its field and its fix, and the diff whether it stops the release.
    ...diff.findings.map((finding) => ({
      ...(ours.get(idOf(finding.rule, finding)) ?? finding),
      severity: finding.severity,
    })),
    ...linted.flatMap((finding): Finding | [] => {
      const { rule, severity, object } = finding;
      if (theirs.has(idOf(rule, finding)) || (refused.has(rule) && theirs.has(idOf('admission', finding)))) return [];
      // A fault that the cluster has lived with must not hold up a fix to something else.
      const isOld = !severities[rule] && standing.has(object) && !(changesAny && ACROSS.includes(rule));
      return severity === 'error' && (isOld || goingBack) ? { ...finding, severity: 'warning' } : finding;
    }),
  ];
}
