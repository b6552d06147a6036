import { type KubeObject, typeOf } from './object.js';
import { isNeverDeleted } from './ownership-labels.js';

/** What is happening to a release. `failure`: applying it has just failed. */
export type Occasion = 'install' | 'upgrade' | 'rollback' | 'delete' | 'failure';

export const SYNC_PHASES = ['pre', 'sync', 'post'] as const;
export type SyncPhase = (typeof SYNC_PHASES)[number];

/** What Helm's or Argo CD's annotations say of an object. */
export type Hook = {
  tool: 'helm' | 'argocd';
  /** As written. None for what is never applied: a test, or Argo CD's `Skip`. */
  events: string[];
  wave: number;
  deleteOn: ('succeeded' | 'failed')[];
  /** `task`: runs to an end. `temporary`: is deleted once the tasks have run. `lasting`: stays, as part of the release. */
  life: 'task' | 'temporary' | 'lasting';
};

const SYNC: Occasion[] = ['install', 'upgrade'];
const EVENTS = new Map<string, [SyncPhase, Occasion[]]>([
  ...(['install', 'upgrade', 'rollback', 'delete'] as const).flatMap((occasion) =>
    (['pre', 'post'] as const).map((phase): [string, [SyncPhase, Occasion[]]] => [
      `${phase}-${occasion}`,
      [phase, [occasion]],
    ]),
  ),
  ['PreSync', ['pre', SYNC]],
  ['Sync', ['sync', SYNC]],
  ['PostSync', ['post', SYNC]],
  ['SyncFail', ['post', ['failure']]],
  ['PreDelete', ['pre', ['delete']]],
  ['PostDelete', ['post', ['delete']]],
]);
const TASKS = ['Job.batch', 'Pod', 'Workflow.argoproj.io'];

const wordsIn = ({ metadata }: KubeObject, annotation: string): string[] =>
  String(metadata.annotations?.[annotation] ?? '').match(/[^\s,]+/g) ?? [];

// Both tools pass over what is no integer.
function integerIn(object: KubeObject, annotation: string): number | undefined {
  const text = wordsIn(object, annotation).join();
  return /^[-+]?\d+$/.test(text) ? Number(text) : undefined;
}

const syncWave = (object: KubeObject) => integerIn(object, 'argocd.argoproj.io/sync-wave');

export const waveOf = (object: KubeObject) => hookOf(object)?.wave ?? syncWave(object) ?? 0;

/** Undefined for an ordinary object. Where it has both tools' annotations, Argo CD's count, as they do there. */
export function hookOf(object: KubeObject): Hook | undefined {
  const argo = wordsIn(object, 'argocd.argoproj.io/hook');
  // Helm 2's mark for a CRD is no hook.
  const helm = wordsIn(object, 'helm.sh/hook')
    .map((event) => event.toLowerCase())
    .filter((event) => event !== 'crd-install');
  if (argo.length + helm.length === 0) return undefined;
  const policies = ['helm.sh', 'argocd.argoproj.io']
    .flatMap((tool) => wordsIn(object, `${tool}/hook-delete-policy`))
    .map((policy) => policy.toLowerCase().replace(/^hook-?/, ''));
  const deleteOn = isNeverDeleted(object)
    ? []
    : (['succeeded', 'failed'] as const).filter((result) => policies.includes(result));
  return {
    tool: argo.length > 0 ? 'argocd' : 'helm',
    events: (argo.length > 0 ? argo : helm).filter((event) => EVENTS.has(event)),
    wave: syncWave(object) ?? integerIn(object, 'helm.sh/hook-weight') ?? 0,
    deleteOn,
    life: TASKS.includes(typeOf(object)) ? 'task' : deleteOn.includes('succeeded') ? 'temporary' : 'lasting',
  };
}

/** The hook with just its events on these occasions, if it has any. */
export function dueOn(hook: Hook | undefined, ...occasions: Occasion[]): Hook | undefined {
  const events = hook?.events.filter((event) => EVENTS.get(event)?.[1].some((one) => occasions.includes(one))) ?? [];
  return hook && events.length > 0 ? { ...hook, events } : undefined;
}

/** The same for one phase. */
export function inPhase(hook: Hook | undefined, phase: SyncPhase): Hook | undefined {
  const events = hook?.events.filter((event) => EVENTS.get(event)?.[0] === phase) ?? [];
  return hook && events.length > 0 ? { ...hook, events } : undefined;
}

/** Whether it is a hook that each run makes anew, and so no object of the release. */
export const isEphemeral = (hook: Hook | undefined) => hook !== undefined && hook.life !== 'lasting';

export const isLastingHook = (object: KubeObject) => hookOf(object)?.life === 'lasting';

export const isSkipped = (object: KubeObject) => hookOf(object)?.events.length === 0;

/** Whether it is a hook that upgrades leave as it is. */
export function skipsUpgrades(object: KubeObject): boolean {
  const hook = hookOf(object);
  return hook !== undefined && !dueOn(hook, 'upgrade');
}
