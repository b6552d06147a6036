import type { KubeObject } from '../../kubernetes/objects/object.js';
import { type Condition, recordsAt } from '../../kubernetes/objects/status.js';
import { isRecord, valueAt } from '../../system/data.js';

/** What one part of a status says. A controller tries again after an `error`; it has given up on what has `failed`. */
export type Signal = {
  state: 'ready' | 'working' | 'error' | 'failed';
  /** Completes "it …", as in "has Ready=False". */
  text: string;
  condition?: Condition;
};

/** Conditions that vouch for the whole object, and the fields of a status that name its phase. */
export const GOALS = ['Ready', 'Available', 'Synced', 'Reconciled', 'Healthy', 'Succeeded'];
export const PHASES = ['phase', 'state', 'status', 'health', 'ready', 'healthy'];

// Conditions and fields that speak of a part or a step.
const PART = /(Ready|Available|Synced|Healthy|Accepted|Admitted|Programmed|Established|Installed|Deployed|Valid)$/;
const STEP = /(ed|UpToDate)$/;
const FAULT = /^Failed|(Degraded|Error|ErrorOccurred|Failed|Failure|Invalid|NotReady|Unhealthy)$/;
const PART_PHASE = /^(?!desired|last|previous).*(Phase|State|Status)$/;

const BAD = /fail|error|invalid|degraded|unhealthy|unavailable|reject|denied|abort|exceeded|^red$/i;
const BUSY =
  /(?<!sus)pending|progress|waiting|not.?ready|(creat|provision|initiali[sz]|install|deploy|updat|upgrad|reconcil|start|scal|configur|apply|build|prepar|migrat|restor)ing/i;
const GOOD =
  /^(ready|running|active|healthy|available|succeeded|success(ful)?|completed?|bound|deployed|established|provisioned|green)$/i;
const DONE = /(?<!un|not)(available|complete|succe|reconciled|ready|expected)/i;

/** Some controllers write a boolean where the convention has text. */
export function statusIs({ status }: Condition, wanted: string): boolean {
  return String(status).toLowerCase() === wanted.toLowerCase();
}

function conditionsOf(object: KubeObject): Condition[] {
  return recordsAt(object, 'status', 'conditions').filter(({ type }) => typeof type === 'string');
}

/** How to take a goal that is not met, by the reason or phase that is given for it. */
export function unmet(word: string | undefined): Signal['state'] {
  return !word || (BUSY.test(word) && !BAD.test(word)) ? 'working' : 'error';
}

/** What a status says in the words that most controllers share. */
export function signalsOf(object: KubeObject): Signal[] {
  const conditions = conditionsOf(object);
  const read = (stateOf: (condition: Condition) => Signal['state'] | undefined) =>
    conditions.flatMap((condition): Signal[] => {
      const state = stateOf(condition);
      return state ? [{ state, text: `has ${condition.type}=${condition.status ?? 'Unknown'}`, condition }] : [];
    });
  const whole = [
    ...read((one) => stateOfWhole(one, conditions)),
    ...phasesOf(object, (field) => PHASES.includes(field)),
  ];
  const vouching = whole.filter(({ state }) => state === 'ready');
  // A condition that vouches for the whole has weighed the parts. A phase such as Running often has not.
  if (vouching.some(({ condition }) => condition?.type === 'Ready')) return whole;
  if (vouching.some(({ condition }) => condition)) return [...whole, ...countsOf(object)];
  if (vouching.length > 0) return [...whole, ...read(stateOfStep), ...countsOf(object)];
  const parts = phasesOf(object, (field) => PART_PHASE.test(field)).filter(({ state }) => state !== 'ready');
  return [
    ...whole,
    ...read((one) => stateOfPart(one) ?? stateOfStep(one)),
    ...parts.map((one): Signal => (one.state === 'failed' ? { ...one, state: 'error' } : one)),
    ...countsOf(object),
  ];
}

export function isPaused(object: KubeObject): boolean {
  return (
    ['suspend', 'paused'].some((field) => valueAt(object, ['spec', field]) === true) ||
    conditionsOf(object).some(
      (one) =>
        (/(Paused|Suspended)$/.test(String(one.type)) && statusIs(one, 'True')) || one.reason === 'ReconcilePaused',
    )
  );
}

function stateOfWhole(condition: Condition, all: Condition[]): Signal['state'] | undefined {
  const [type, reason] = [String(condition.type), String(condition.reason ?? '')];
  const holds = statusIs(condition, 'True');
  if (GOALS.includes(type))
    return holds ? 'ready' : unmet(statusIs(condition, 'False') || BAD.test(reason) ? reason : '');
  if (!holds && type === 'Progressing' && BAD.test(reason))
    return reason === 'ProgressDeadlineExceeded' ? 'failed' : 'error';
  if (!holds) return undefined;
  if (['Stalled', 'Failed'].includes(type)) return 'failed';
  if (['Degraded', 'Error', 'Failure', 'InvalidSpec', 'NotReady'].includes(type)) return 'error';
  if (['Complete', 'Completed'].includes(type)) return BAD.test(reason) ? 'error' : 'ready';
  if (!['Progressing', 'Reconciling'].includes(type)) return undefined;
  // As on a Deployment, it may stay True at the end. Beside Ready=True, only its reason can say that work goes on.
  const isReady = all.some((one) => one.type === 'Ready' && statusIs(one, 'True'));
  return DONE.test(reason) || (isReady && reason && !BUSY.test(reason)) ? undefined : 'working';
}

function stateOfPart(condition: Condition): Signal['state'] | undefined {
  const type = String(condition.type);
  if (FAULT.test(type)) return statusIs(condition, 'True') ? 'error' : undefined;
  return PART.test(type) && statusIs(condition, 'False') ? unmet(condition.reason) : undefined;
}

/** A step may be one that is not needed, so it counts only with a reason that says otherwise. */
function stateOfStep(condition: Condition): Signal['state'] | undefined {
  const [type, reason] = [String(condition.type), String(condition.reason)];
  if (statusIs(condition, 'True') || FAULT.test(type) || !(PART.test(type) || STEP.test(type))) return undefined;
  return !/^No(?!tReady)/.test(reason) && (BAD.test(reason) || BUSY.test(reason)) ? unmet(reason) : undefined;
}

function phasesOf({ status }: KubeObject, isPhase: (field: string) => boolean): Signal[] {
  return Object.entries(isRecord(status) ? status : {}).flatMap(([field, value]): Signal[] => {
    if (!isPhase(field)) return [];
    const text = `has status.${field}=${value}`;
    if (typeof value === 'boolean' && PHASES.includes(field)) return [{ state: value ? 'ready' : 'working', text }];
    if (typeof value !== 'string') return [];
    if (GOOD.test(value)) return [{ state: 'ready', text }];
    if (/^failed$/i.test(value)) return [{ state: 'failed', text }];
    return BAD.test(value) || BUSY.test(value) ? [{ state: unmet(value), text }] : [];
  });
}

function countsOf(object: KubeObject): Signal[] {
  const wanted = valueAt(object, ['spec', 'replicas']);
  const ready = valueAt(object, ['status', 'availableReplicas']) ?? valueAt(object, ['status', 'readyReplicas']);
  return typeof wanted === 'number' && typeof ready === 'number' && ready < wanted
    ? [{ state: 'working', text: `has ${ready} of ${wanted} replicas ready` }]
    : [];
}
