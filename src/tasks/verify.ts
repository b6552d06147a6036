import { describeCheck } from '../rollout/checks/attempts.js';
import { runChecks } from '../rollout/checks/checks.js';
import { soak } from '../rollout/soak.js';
import { count, formatDuration } from '../system/quantities.js';
import type { Context, ReadContext } from './context.js';
import { COMMIT_ONLY, commitsOnly, deliveryOf, targetIn } from './delivery.js';
import type { BuiltInTask } from './roles.js';
import type { Followed } from './rollout.js';
import { RELEASE_FACTS, type ReleaseFacts, stepEnvironment } from './step-variables.js';
import type { Values } from './values.js';

type Inputs = Pick<Values, 'applied' | 'verdicts'> &
  ReleaseFacts &
  Partial<Pick<Values, 'manifests' | 'edits'> & Followed>;
type Plan = Inputs & { soakMs: number };

export const verify: BuiltInTask<Inputs, Plan, Pick<Values, 'verified'>> = {
  name: 'verify',
  needs: ['applied', 'verdicts'],
  wants: [...RELEASE_FACTS, 'manifests', 'edits', 'followed'],
  gives: ['verified'],
  roles: { access: ['checks'], final: true, withoutAccess: 'skip' },

  async plan(inputs, context) {
    const [{ soakMs }, checks] = [context.project.environment, checksOf(context)];
    const verified = checks.map(describeCheck);
    const acts = [
      soakMs > 0 && `soak for ${formatDuration(soakMs)}`,
      checks.length > 0 && `run ${count(checks.length, 'check')}`,
    ];
    const planned = { plan: { ...inputs, soakMs }, predicted: { verified } };
    if (commitsOnly(context)) return { ...planned, skip: COMMIT_ONLY };
    if (!acts.some(Boolean)) return { ...planned, skip: 'no soak and no checks' };
    return {
      ...planned,
      summary: `would ${acts.filter(Boolean).join(', then ')}`,
      details: verified.join('\n') || undefined,
    };
  },

  async run(plan, context) {
    const { manifests, edits, images = [], source, commit } = plan;
    const { verify } = await deliveryOf(context);
    const checks = () => soakAndCheck(plan, context);
    if (!verify || !manifests || !edits) return { verified: await checks() };
    return { verified: await verify({ manifests, edits, images, source, commit }, checks) };
  },

  summarize({ verified }, { soakMs, verdicts }) {
    const soaked = soakMs > 0 && verdicts.some(({ restarts = {} }) => Object.keys(restarts).length > 0);
    const done = [
      soaked && `pods stayed up for ${formatDuration(soakMs)}`,
      verified.length > 0 && `${count(verified.length, 'check')} passed`,
    ];
    return done.filter(Boolean).join(', ') || 'no pods to soak';
  },
};

// Today's checks may ask for what an earlier release never had.
const checksOf = ({ intent, project }: ReadContext) => (intent.action === 'rollback' ? [] : project.environment.verify);

async function soakAndCheck({ applied, followed = applied, verdicts, soakMs, ...facts }: Plan, context: Context) {
  const target = await targetIn(context);
  await soak(target.cluster, followed, verdicts, { ...target, soakMs });
  return runChecks(checksOf(context), {
    ...target,
    namespace: target.release.namespace,
    pods: new Set(verdicts.flatMap((verdict) => Object.keys(verdict.restarts ?? {}))),
    cwd: context.project.dir,
    env: await stepEnvironment(facts, context),
    onLine: context.log,
  });
}
