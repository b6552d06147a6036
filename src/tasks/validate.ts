import { deliveryOf } from '../delivery/choose.js';
import { describeUnchecked, summarizeChanges } from '../delivery/describe.js';
import { failureOfFindings } from '../lint/finding.js';
import { lintRelease } from '../lint/lint-release.js';
import { merged } from '../lint/merge.js';
import { redactCredentials } from '../lint/rules/credentials.js';
import { type Failure, ShipError } from '../system/errors.js';
import { count } from '../system/quantities.js';
import type { Task } from './context.js';
import type { Values } from './values.js';

type Outputs = Pick<Values, 'changes' | 'findings' | 'standing' | 'inventory'>;

export const validate: Task<
  Pick<Values, 'manifests' | 'images' | 'edits'> & Partial<Pick<Values, 'restores'>>,
  { outputs: Outputs; refusal?: Failure },
  Outputs
> = {
  name: 'validate',
  needs: ['manifests', 'images', 'edits'],
  wants: ['restores'],
  gives: ['changes', 'findings', 'standing', 'inventory'],

  async plan({ restores, ...bumped }, context) {
    // Before the server can quote one, and whether or not the rule is on.
    redactCredentials(bumped.manifests.map(({ object }) => object));
    const delivery = await deliveryOf(context.project.environment);
    const { direct, prunes, handover } = delivery;
    const online = Boolean(handover) && !(await handover?.controller?.isElsewhere(context));
    const [{ refusal, ...survey }, linted] = await Promise.all([
      delivery.survey(bumped, context),
      lintRelease(bumped.manifests, { dir: bumped.edits.dir, direct, prunes, online }, context),
    ]);
    // A credential that this release changes or removes is on the other side of the diff.
    redactCredentials(survey.changes.flatMap(({ before }) => before ?? []));
    const findings = merged(linted, survey, { severities: context.project.lint, goingBack: restores !== undefined });
    const outputs = { ...survey, findings };
    const warnings = findings.filter(({ severity }) => severity === 'warning').length;
    const compared = handover
      ? summarizeChanges(outputs.changes, outputs.standing.length)
      : 'not compared with a cluster';
    return {
      plan: { outputs, refusal },
      predicted: outputs,
      summary: warnings > 0 ? `${compared}; ${count(warnings, 'warning')}` : compared,
      details: describeUnchecked(outputs.changes),
      cautions: refusal && [`a deploy would be refused: ${refusal.message}`],
      failure: failureOfFindings(findings),
    };
  },

  async run({ outputs, refusal }) {
    if (refusal) throw new ShipError(refusal);
    return outputs;
  },
};
