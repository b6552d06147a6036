import type { HealthRule } from '../config/project.js';
import { type KubeObject, keyOf, nameOf, refOf, typeOf } from '../kubernetes/objects/object.js';
import { typeDefinedBy } from '../kubernetes/objects/ownership-labels.js';
import { Evaluator } from './evaluator.js';
import { healthColumn } from './kinds/columns.js';
import { custom } from './kinds/custom.js';
import { followed, isCustom } from './kinds/index.js';
import { Live } from './live.js';

/** What a rollout would make of an object that stayed as it was saved. */
export type SavedVerdict = {
  object: string;
  namespace?: string;
  state: 'ready' | 'waiting' | 'failed' | 'unchecked';
  message: string;
};

/** Judges without a cluster. An object whose owner is there too only serves as evidence about that owner. */
export function judgeSaved(
  objects: KubeObject[],
  settings: { health: HealthRule[]; restarts: number },
): SavedVerdict[] {
  const live = new Live(objects);
  const types = new Set(objects.map(typeOf));
  const uids = new Set(objects.flatMap(({ metadata }) => metadata.uid ?? []));
  const crds = new Map(
    objects.filter(({ kind }) => kind === 'CustomResourceDefinition').map((crd) => [typeDefinedBy(crd), crd]),
  );
  const subjects = objects
    .filter(({ metadata }) => !metadata.ownerReferences?.some(({ uid }) => uids.has(uid)))
    .map(refOf);
  const expected = (type: { apiVersion: string; kind: string }) => ({
    column: healthColumn(crds.get(typeOf(type)), type),
  });

  const judged = followed(subjects, settings.health, expected).map(({ subject, kind }) => {
    const absent = kind.sources.filter((source) => !types.has(typeOf(source)));
    for (const source of absent) live.hide(source, subject.namespace);
    // A workload that was saved without its pods still has its own status to go by.
    return { subject, kind: !isCustom(subject) && absent.some(({ required }) => required) ? custom() : kind };
  });
  const now = Date.now();
  const evaluator = new Evaluator(judged, live, { ...settings, since: now, glance: true });
  evaluator.rule(now);
  const assessments = new Map(evaluator.tracked.map(({ subject, assessment }) => [keyOf(subject), assessment]));

  return subjects.map((subject) => {
    const { waitingAt, problem, unchecked, warning, summary = 'stored' } = assessments.get(keyOf(subject)) ?? {};
    const hasFailed = problem && problem.gracePeriod !== 'deadline';
    return {
      object: nameOf(subject),
      namespace: subject.namespace,
      state: hasFailed ? 'failed' : waitingAt ? 'waiting' : unchecked ? 'unchecked' : 'ready',
      message: problem?.message ?? warning ?? summary,
    };
  });
}
