import { describeCheck } from '../rollout/checks/attempts.js';
import { runChecks } from '../rollout/checks/checks.js';
import { soak } from '../rollout/soak.js';
import { count, formatDuration } from '../system/quantities.js';
import { COMMIT_ONLY, handoverOf } from './apply.js';
import type { Context, Task } from './context.js';
import type { Followed } from './rollout.js';
import { RELEASE_FACTS, type ReleaseFacts, stepEnvironment } from './step-environment.js';
import type { Values } from './values.js';

type Inputs = Pick<Values, 'applied' | 'verdicts'> &
  ReleaseFacts &
  Partial<Pick<Values, 'manifests' | 'edits'> & Followed>;
type Plan = Inputs & { soakMs: number };

export const verify: Task<Inputs, Plan, Pick<Values, 'verified'>> = {
  name: 'verify',
  needs: ['applied', 'verdicts'],
  wants: [...RELEASE_FACTS, 'manifests', 'edits', 'followed'],
  gives: ['verified'],

  async plan(inputs, context) {
    const { soakMs, verify: checks } = context.project.environment;
    const verified = checks.map(describeCheck);
    const acts = [
      soakMs > 0 && `soak for ${formatDuration(soakMs)}`,
      checks.length > 0 && `run ${count(checks.length, 'check')}`,
    ];
    const planned = { plan: { ...inputs, soakMs }, predicted: { verified } };
    if (!(await handoverOf(context))) return { ...planned, skip: COMMIT_ONLY };
    if (!acts.some(Boolean)) return { ...planned, skip: 'no soak and no checks' };
    return {
      ...planned,
      summary: `would ${acts.filter(Boolean).join(', then ')}`,
      details: verified.join('\n') || undefined,
    };
  },

  async run(plan, context) {
    const { manifests, edits, images = [], source, commit } = plan;
    const controller = (await handoverOf(context))?.controller;
    const checks = () => soakAndCheck(plan, context);
    if (!controller || !manifests || !edits) return { verified: await checks() };
    return { verified: await controller.verify({ manifests, edits, images, source, commit }, checks, context) };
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

async function soakAndCheck({ applied, followed = applied, verdicts, soakMs, ...facts }: Plan, context: Context) {
  const { project, signal, progress, warn } = context;
  const { deadlineMs, restarts, health, verify: checks } = project.environment;
  const cluster = await context.cluster();
  await soak(cluster, followed, verdicts, { soakMs, deadlineMs, restarts, health, signal, progress, warn });
  return runChecks(checks, {
    cluster,
    namespace: await context.namespace(),
    pods: new Set(verdicts.flatMap((verdict) => Object.keys(verdict.restarts ?? {}))),
    cwd: project.dir,
    env: await stepEnvironment(facts, context),
    onLine: context.log,
    deadlineMs,
    signal,
    progress,
  });
}
