import { setTimeout as sleep } from 'node:timers/promises';
import { kubectl, kubectlGet } from '../support/sandbox.js';
import { colleagues } from './state.js';

const HELD_MS = 1500;
const OUTAGE_MS = 2000;
export const NOTE = 'example.com/team';

const ANY = ['write', 'pre-receive', 'post-receive', 'command'];

/**
 * `at` lists the kinds of moment at which one may come, and `trouble` says what the model makes of it: without any,
 * it must make no difference. `act` is awaited while the write, hook or command waits. For a write it may return a
 * fault of the proxy's; for the others, an exit code.
 */
export const DISTURBANCES = {
  kill: {
    weight: 10,
    at: ANY,
    trouble: 'kill',
    async act(run, { kind }) {
      if (kind === 'write') return { after: run.kill };
      // Ship hears of a program's process id a moment after the program has started.
      await sleep(300);
      await run.kill();
      return 1;
    },
  },
  signal: { weight: 2, at: ANY, trouble: 'signal', act: (run) => void run.child.kill('SIGTERM') },
  'signal, held up': {
    weight: 3,
    at: ANY,
    trouble: 'signal',
    async act(run) {
      run.child.kill('SIGTERM');
      await sleep(HELD_MS);
    },
  },
  'lost answer': { weight: 2, at: ['write'], act: (run, { request }) => run.transient(request, { drop: 'after' }) },
  unavailable: {
    weight: 1,
    at: ['write'],
    act(run, { request }) {
      let left = 2;
      run.proxy.intercept((next) => (left-- > 0 ? run.transient(next, { refuse: 503 }) : undefined));
      return run.transient(request, { refuse: 503 });
    },
  },
  'silent watches': { weight: 2, at: ANY, act: ({ proxy }) => proxy.silenceWatches() },
  outage: {
    weight: 2,
    at: ANY,
    act(run) {
      const until = Date.now() + OUTAGE_MS;
      run.proxy.intercept((next) => (Date.now() < until ? run.transient(next, { refuse: 503 }) : undefined));
      run.proxy.cutWatches();
    },
  },
  forbidden: { weight: 1, at: ['object'], trouble: 'fault', act: () => ({ refuse: 403 }) },
  "colleague's push": {
    weight: 2,
    at: ANY,
    trouble: 'push',
    act: async ({ project, tree, action }) => project.publish(await project.work.clone(), colleagues(tree, action)),
  },
  'annotated record': { weight: 1, at: ANY, act: (run) => note(run, 'annotate', 'configmap', 'ship.shop') },
  'annotated lease': { weight: 1, at: ANY, act: (run) => note(run, 'annotate', 'lease', 'ship.shop') },
  'labelled record': { weight: 1, at: ANY, act: (run) => note(run, 'label', 'configmap', 'ship.shop') },
  'labelled workload': { weight: 1, at: ANY, act: (run) => note(run, 'label', 'deployment', 'shop') },
};

async function note({ project, notes }, verb, kind, name) {
  const flags = ['--overwrite', '--output=jsonpath={.metadata.uid}', `--namespace=${project.namespace}`];
  const uid = await kubectl(verb, kind, name, `${NOTE}=shop`, ...flags).catch(unlessMissing);
  if (uid) notes.push({ uid, field: verb === 'label' ? 'labels' : 'annotations' });
}

export function unlessMissing(error) {
  if (!error.stderr?.includes('NotFound')) throw error;
}

/** Resolves once the pods that serve have crashed and started again. */
export async function crashPods({ namespace }) {
  const { items } = await kubectlGet('pods', `--namespace=${namespace}`);
  const pods = items.flatMap(({ metadata }) => (metadata.deletionTimestamp ? [] : `pod/${metadata.name}`));
  await kubectl('annotate', ...pods, 'sandbox/crash=true', `--namespace=${namespace}`);
  const restarted = '--for=jsonpath={.status.containerStatuses[0].restartCount}=1';
  // Ship may see the crash first, and take the pods away.
  await kubectl('wait', ...pods, restarted, '--timeout=5s', `--namespace=${namespace}`).catch(() => {});
}
