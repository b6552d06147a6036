import { deliveryOf } from '../delivery/choose.js';
import { type Failure, ShipError } from '../failure/error.js';
import { failureOfFindings } from '../objects/finding.js';
import { describeUnchecked, summarizeChanges } from '../release/describe.js';
import { count } from '../text/quantities.js';
import type { Task } from './context.js';
import type { Values } from './values.js';

type Outputs = Pick<Values, 'changes' | 'findings' | 'standing' | 'inventory'>;

export const validate: Task<
  Pick<Values, 'manifests' | 'images' | 'edits'>,
  { outputs: Outputs; refusal?: Failure },
  Outputs
> = {
  name: 'validate',
  needs: ['manifests', 'images', 'edits'],
  gives: ['changes', 'findings', 'standing', 'inventory'],

  async plan(bumped, context) {
    const delivery = await deliveryOf(context.project.environment);
    const { refusal, ...outputs } = await delivery.survey(bumped, context);
    const warnings = outputs.findings.filter(({ severity }) => severity === 'warning').length;
    const compared = delivery.handover
      ? summarizeChanges(outputs.changes, outputs.standing.length)
      : 'not compared with a cluster';
    return {
      plan: { outputs, refusal },
      predicted: outputs,
      summary: warnings > 0 ? `${compared}; ${count(warnings, 'warning')}` : compared,
      details: describeUnchecked(outputs.changes),
      cautions: refusal && [`a deploy would be refused: ${refusal.message}`],
      failure: failureOfFindings(outputs.findings),
    };
  },

  async run({ outputs, refusal }) {
    if (refusal) throw new ShipError(refusal);
    return outputs;
  },
};
