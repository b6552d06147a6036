import { setTimeout as sleep } from 'node:timers/promises';
import { kubectl } from '../support/sandbox.js';
import { colleagues } from './state.js';

const HELD_MS = 1500;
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
