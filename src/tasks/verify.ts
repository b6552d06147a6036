import type { Check } from '../config/project.js';
import { isDirect } from '../config/project.js';
import { checkPresent, FRESH_MS } from '../delivery/present.js';
import { nameOf } from '../kubernetes/objects/object.js';
import { describeCheck } from '../rollout/checks/attempts.js';
import { runChecks } from '../rollout/checks/checks.js';
import { activePods } from '../rollout/checks/compare-pods.js';
import { follow } from '../rollout/follow.js';
import { isCustom } from '../rollout/kinds/index.js';
import { type Checks, soak } from '../rollout/soak.js';
import { count, formatDuration, someOf } from '../system/quantities.js';
import type { Context, ReadContext } from './context.js';
import { COMMIT_ONLY, commitsOnly, deliveryOf, targetIn } from './delivery.js';
import type { BuiltInTask } from './roles.js';
import type { Followed } from './rollout.js';
import type { OldPods } from './sample-logs.js';
import { RELEASE_FACTS, type ReleaseFacts, stepEnvironment } from './step-variables.js';
import type { Values } from './values.js';

type Inputs = Pick<Values, 'applied' | 'verdicts'> &
  ReleaseFacts &
  Partial<Pick<Values, 'manifests' | 'edits'> & Followed & OldPods>;
/** `emptied`: the workloads that a controller scaled to zero meanwhile. */
type Outputs = Pick<Values, 'verified'> & { emptied?: string[] };
type Plan = Inputs & { soakMs: number; checks: number };

/** Waits for the soak, then runs the checks. */
export const verify: BuiltInTask<Inputs, Plan, Outputs> = {
  name: 'verify',
  needs: ['applied', 'verdicts'],
  wants: [...RELEASE_FACTS, 'manifests', 'edits', 'followed', 'oldPods'],
  gives: ['verified'],
  roles: { access: ['checks'], final: true, withoutAccess: 'skip' },

  async plan(inputs, context) {
    const [{ soakMs }, checks] = [context.project.environment, checksOf(context, inputs)];
    const verified = checks.map(describeCheck);
    const acts = [
      soakMs > 0 && `soak for ${formatDuration(soakMs)}`,
      checks.length > 0 && `run ${count(checks.length, 'check')}`,
    ];
    const planned = { plan: { ...inputs, soakMs, checks: checks.length }, predicted: { verified } };
    if (commitsOnly(context)) return { ...planned, skip: COMMIT_ONLY };
    // After a step of the user's, the rollout's verdict is no longer fresh.
    const to = inputs.followed?.to;
    if (!acts.some(Boolean) && (!to || (await context.cluster()).now() - to < FRESH_MS))
      return { ...planned, skip: 'no soak and no checks' };
    return {
      ...planned,
      summary: `would ${acts.filter(Boolean).join(', then ')}`,
      details: verified.join('\n') || undefined,
    };
  },

  async run(plan, context) {
    const { manifests, edits, images = [], source, commit } = plan;
    const { verify } = await deliveryOf(context);
    const emptied: string[] = [];
    const checks = async () => {
      const outcome = await soakAndCheck(plan, context);
      emptied.push(...outcome.emptied);
      return outcome.verified;
    };
    if (!verify || !manifests || !edits) return { verified: await checks(), emptied };
    return { verified: await verify({ manifests, edits, images, source, commit }, checks), emptied };
  },

  summarize({ verified, emptied = [] }, { soakMs, verdicts, checks }) {
    const soaked = soakMs > 0 && verdicts.some(({ restarts = {} }) => Object.keys(restarts).length > 0);
    const done = [
      emptied.length > 0 && `${someOf(emptied)} scaled to zero`,
      soaked && emptied.length === 0 && `pods stayed up for ${formatDuration(soakMs)}`,
      verified.length > 0 && `${count(verified.length, 'check')} passed`,
      checks > verified.length && `${count(checks - verified.length, 'check')} could not be made`,
    ];
    return done.filter(Boolean).join(', ') || (soakMs > 0 ? 'no pods to soak' : 'the release is still up');
  },
};

function checksOf({ intent, project }: ReadContext, { oldPods }: Partial<OldPods>): Check[] {
  // Today's checks may ask for what an earlier release never had.
  if (intent.action === 'rollback') return [];
  const replacesNone = oldPods ? oldPods.workloads.length + oldPods.unread.length === 0 : intent.action === 'restart';
  return project.environment.verify.filter((check) => !('logs' in check && replacesNone));
}

const NOT_SAMPLED = {
  workloads: [],
  unread: ["the old pods' logs were not read before the rollout: pass --state between jobs"],
};

async function soakAndCheck(
  { applied, followed, verdicts, soakMs, checks, oldPods, ...facts }: Plan,
  context: Context,
) {
  const target = await targetIn(context);
  const { subjects = applied, from: rolloutStart, to = target.cluster.now() } = followed ?? {};
  let verified: string[] = [];
  const check: Checks = async (pods, signal) => {
    const { namespace } = target.release;
    const env = await stepEnvironment(facts, context);
    const options = { ...target, namespace, pods, signal, env, cwd: context.project.dir, onLine: context.log };
    const podNames = async () => {
      const namespaces = new Set(verdicts.flatMap(({ namespace, restarts }) => (restarts && namespace) || []));
      const all = await Promise.all([...namespaces].map((one) => activePods(target.cluster, one, '', signal)));
      return all.flat().flatMap(({ metadata }) => (pods.has(metadata.uid ?? '') ? metadata.name : []));
    };
    verified = await runChecks(checksOf(context, { oldPods }), {
      ...options,
      podNames,
      compared: oldPods ?? NOT_SAMPLED,
    });
  };
  const emptied = await soak(
    target.cluster,
    subjects,
    verdicts,
    { ...target, soakMs, rolloutStart },
    checks > 0 ? check : undefined,
  );
  // The soak watches pods alone.
  const healthy = new Set(
    verdicts.flatMap((one) => (one.health === 'healthy' ? `${one.namespace} ${one.object}` : [])),
  );
  const custom = subjects.filter((one) => isCustom(one) && healthy.has(`${one.namespace} ${nameOf(one)}`));
  await follow(target.cluster, custom, { ...target, warn() {} });
  // A controller makes again what is deleted.
  if (isDirect(context.project.environment)) await checkPresent(subjects, checks > 0 ? 0 : to, target);
  return { verified, emptied };
}
