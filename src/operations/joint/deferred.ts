import type { Change } from '../../delivery/change.js';
import { nameOf, typeOf } from '../../kubernetes/objects/object.js';
import { CRD } from '../../kubernetes/objects/ownership-labels.js';
import type { Finding } from '../../lint/finding.js';
import { valueAt } from '../../system/data.js';
import { type Failure, ShipError } from '../../system/errors.js';
import type { AnyTask, RunStep } from '../../tasks/roles.js';
import type { Values } from '../../tasks/values.js';

type Need = { label: string; planned: Promise<void>; state: string; run: { request: { values: Partial<Values> } } };
type Dependant = { needs: Need[]; isDeferred: boolean; state: string };

/** Lets `validate` pass for now where all that it has against a release comes with the releases that it needs. */
export function deferring({ task, ...step }: RunStep, member: Dependant): RunStep {
  async function awaited(problems: (Failure | Finding)[]): Promise<string | undefined> {
    if (member.state !== 'waiting') return undefined;
    await Promise.all(member.needs.map(({ planned }) => planned));
    const giver = (problem: Failure | Finding) =>
      member.needs.find(({ run }) => run.request.values.changes?.some((change) => supplies(change, problem)));
    const givers = problems.map((problem) => giver(problem)?.label);
    member.isDeferred = givers.length > 0 && givers.every(Boolean);
    return member.isDeferred ? `validated in full once ${[...new Set(givers)].join(', ')} is deployed` : undefined;
  }

  const plan: AnyTask['plan'] = async (inputs, context) => {
    try {
      const planned = await task.plan(inputs, context);
      const { findings = [] } = planned.predicted as Partial<Values>;
      const isError = ({ severity }: Finding) => severity === 'error';
      const skip = planned.failure && (await awaited(findings.filter(isError)));
      if (!skip) return planned;
      return {
        plan: null,
        skip,
        predicted: { ...planned.predicted, findings: findings.filter((one) => !isError(one)) },
      };
    } catch (error) {
      const skip = error instanceof ShipError && (await awaited([error.failure]));
      if (!skip) throw error;
      return { plan: null, skip, predicted: { changes: [], findings: [], standing: [], inventory: [] } };
    }
  };
  return { ...step, task: { ...task, plan } };
}

/** The server, Helm and the lint rules each name what is missing in their own words. */
function supplies(change: Change, { object = '', message }: Failure | Finding): boolean {
  if (change.action === 'delete') return false;
  if (typeOf(change) === CRD) {
    const kind = String(valueAt(change.object ?? change.after, ['spec', 'names', 'kind']));
    return object.startsWith(`${kind}/`) || message.includes(`"${kind}"`);
  }
  const words = message.split(/[\s,;:]+/);
  const isNamed =
    words.includes(nameOf(change)) || words.includes(`"${change.name}"`) || message.includes(`name ${change.name} `);
  return isNamed && object !== nameOf(change);
}
