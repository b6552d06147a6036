import type { StepReport } from '../../pipeline/events.js';
import type { Failure } from '../../system/errors.js';
import type { Values } from '../../tasks/values.js';
import type { Outcome, Result } from '../result.js';
import { hasChanged } from './finish.js';
import type { Settled } from './settle.js';

type Facts = {
  environment: string;
  release?: number;
  values: Partial<Values>;
  reports: StepReport[];
  failure?: Failure;
  settled?: Settled;
  dryRun: boolean;
  superseded: boolean;
  /** The delivery has a rollout to follow. */
  handsOver: boolean;
};

export function resultOf(facts: Facts): Result {
  const { environment, release, values, reports, failure, settled } = facts;
  const wasUndone = ({ name, status }: StepReport) => status === 'done' && settled?.undoneSteps?.includes(name);
  return {
    outcome: settled?.outcome ?? outcomeOf(facts),
    environment,
    release,
    source: values.source?.commit,
    commit: values.commit ?? undefined,
    pullRequest: values.pullRequest ?? undefined,
    images: values.images ?? [],
    steps: reports.map((report) => (wasUndone(report) ? { ...report, status: 'undone' } : report)),
    urls: values.urls ?? [],
    changes: (values.changes ?? []).map(({ action, kind, namespace, name }) => ({ action, kind, namespace, name })),
    findings: values.findings ?? [],
    failure,
    undo: settled?.undo,
  };
}

/** `deployed` is only ever said of a rollout that was followed. */
function outcomeOf({ values, dryRun, superseded, handsOver }: Facts): Outcome {
  if (superseded) return 'superseded';
  if (dryRun) return 'planned';
  if (handsOver && values.verdicts) return hasChanged(values) ? 'deployed' : 'unchanged';
  if (handsOver && values.applied) return 'done';
  if (values.commit || values.pullRequest) return 'committed';
  return values.commit === null && !handsOver ? 'unchanged' : 'done';
}
