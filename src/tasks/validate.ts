import { describeUnchecked, summarizeChanges } from '../delivery/describe.js';
import { releasePlatforms } from '../image/release-platforms.js';
import { failureOfFindings } from '../lint/finding.js';
import { lintRelease, merged } from '../lint/lint-release.js';
import { redactCredentials } from '../lint/rules/credentials.js';
import { type Failure, ShipError } from '../system/errors.js';
import { count } from '../system/quantities.js';
import { deliveryOf } from './delivery.js';
import { type BuiltInTask, cautionsOf } from './roles.js';
import type { Values } from './values.js';

type Outputs = Pick<Values, 'changes' | 'findings' | 'standing' | 'inventory'>;

/** Runs the lint rules and the server's dry run, and checks permissions and ownership. */
export const validate: BuiltInTask<
  Pick<Values, 'manifests' | 'images' | 'edits'>,
  { outputs: Outputs; refusal?: Failure },
  Outputs
> = {
  name: 'validate',
  needs: ['manifests', 'images', 'edits'],
  gives: ['changes', 'findings', 'standing', 'inventory'],
  roles: { access: ['cluster-read'], lock: true, withoutAccess: 'offline', supplies: true },

  async plan(bumped, context) {
    // Before the server can quote one, and whether or not the rule is on.
    redactCredentials(bumped.manifests.map(({ object }) => object));
    const [delivery, namespace] = await Promise.all([deliveryOf(context), context.namespace()]);
    const cluster = delivery.isHere ? await context.cluster() : undefined;
    const goingBack = context.intent.action === 'rollback';
    const lint = async () => {
      const { project, registries, signal } = context;
      // A rollback must not wait for a registry.
      const images = cluster && !goingBack ? bumped.images : [];
      const platformsOf = await releasePlatforms(images, project.images, registries, { signal });
      return lintRelease(bumped.manifests, project, { dir: bumped.edits.dir, namespace, cluster, platformsOf, signal });
    };
    const [{ refusal, ...diff }, linted] = await Promise.all([delivery.diff(bumped), lint()]);
    // A credential that this release changes or removes is on the other side of the diff.
    redactCredentials(diff.changes.flatMap(({ before }) => before ?? []));
    const findings = merged(linted, diff, { severities: context.project.lint, goingBack });
    const outputs = { ...diff, findings };
    const warnings = findings.filter(({ severity }) => severity === 'warning').length;
    const compared =
      delivery.isHere || delivery.controller
        ? summarizeChanges(outputs.changes, outputs.standing.length)
        : 'not compared with a cluster';
    return {
      plan: { outputs, refusal },
      predicted: outputs,
      summary: warnings > 0 ? `${compared}; ${count(warnings, 'warning')}` : compared,
      details: describeUnchecked(outputs.changes),
      cautions: cautionsOf([refusal], context),
      failure: failureOfFindings(findings),
    };
  },

  async run({ outputs, refusal }) {
    if (refusal) throw new ShipError(refusal);
    return outputs;
  },
};
