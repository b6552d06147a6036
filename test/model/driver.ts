import { setTimeout as sleep } from 'node:timers/promises';
import { vi } from 'vitest';
import { startFaultProxy } from '../support/fault-proxy.js';
import { JSON_OUTPUT } from '../support/releases.js';
import { kubectl } from '../support/sandbox.js';
import { startShip } from '../support/ship.js';
import { crashPods, DISTURBANCES, unlessMissing } from './disturbances.js';
import { isToObject, onPrograms, onWrites } from './moments.js';
import { createProject } from './project.js';
import { committed } from './state.js';

/** How long the processes of a killed run have to die, and what they had sent has to land. */
const GRACE_MS = 1500;

const FLAGS = {
  dryRun: () => ['--dry-run'],
  noUndo: () => ['--no-undo'],
  retry: () => ['--retry'],
  irreversible: () => ['--pipeline', 'irreversible.yaml'],
  allowIrreversible: () => ['--allow-irreversible'],
  reason: (text) => ['--reason', text],
  to: (number) => ['--to', String(number)],
};

export const commandLine = (action) => [
  action.command,
  ...Object.entries(FLAGS).flatMap(([name, flag]) => (action[name] ? flag(action[name]) : [])),
];

/** Does to a real project what the actions say. `close()` it after. */
export async function startDriver(settings, firstTree) {
  const project = await createProject(settings, firstTree);
  const inNamespace = `--namespace=${project.namespace}`;
  const driver = {
    project,
    /** Other people's labels and annotations. */
    notes: [],
    /** What a run did after its end. Each run's servers stay up to see it. */
    late: [],
    cleanups: [],

    async perform(action, before) {
      if (action.command === 'edit') {
        await kubectl('patch', 'configmap/shop', inNamespace, '--patch={"data":{"KNOB":"edited"}}').catch(
          unlessMissing,
        );
        return { word: 'edited', met: {}, ran: [], writes: [], touched: false };
      }
      const tree = committed(before, action);
      if (action.command === 'deploy') await project.work.pull();
      if (action.change) await project.publish(project.work, tree);
      return runShip(driver, action, tree);
    },

    async close() {
      for (const cleanup of driver.cleanups) cleanup();
      await kubectl('delete', 'namespace', project.namespace, '--wait=false', '--ignore-not-found');
    },
  };
  return driver;
}

async function runShip({ project, notes, late, cleanups }, action, tree) {
  const { disturbance } = action;
  const [ran, met] = [[], {}];
  let [count, pushed, over] = [0, false, false];
  let disturbing;
  let grace;

  const run = {
    ...{ project, notes, action, tree },
    proxy: await startFaultProxy(),
    /** Whatever waits for this is held up until it should have died with ship. */
    kill() {
      run.child.kill('SIGKILL');
      grace = sleep(GRACE_MS).then(() => {
        over = true;
      });
      return grace;
    },
    /** Ship tries again, and Helm may give up. */
    transient(request, fault) {
      if (/^helm/i.test(request.headers['user-agent'] ?? '')) met.trouble = 'fault';
      request.refused = Boolean(fault.refuse);
      return fault;
    },
  };

  async function meet(moment) {
    if (over) {
      late.push(`action ${action.id} went on after its end: ${moment.name}`);
      return moment.request ? { refuse: 403 } : 1;
    }
    if (moment.kind === 'command') ran.push(moment.name);
    if (moment.kind === 'post-receive') pushed = true;
    if (!moment.kinds.includes(disturbance?.at) || ++count !== disturbance.number) return undefined;
    const { trouble, act } = DISTURBANCES[disturbance.name];
    Object.assign(met, { trouble, at: moment.name, ran: [...ran] });
    disturbing = Promise.resolve(act(run, moment));
    const answer = await disturbing;
    if (answer?.refuse) moment.request.refused = true;
    if (over && moment.kind === 'command' && moment.isRunning())
      late.push(`action ${action.id} was killed, and its command ${moment.name} lived on`);
    return answer;
  }

  onWrites(run.proxy, meet);
  const programs = await onPrograms(async (moment) => {
    const code = await meet(moment);
    if (code !== undefined || action.fails !== moment.name) return code ?? 0;
    if (!action.crashes) return 1;
    await crashPods(project).catch(unlessMissing);
    return 0;
  });
  const env = { KUBECONFIG: run.proxy.kubeconfig, MODEL_PORT: String(programs.port) };
  const place = await project.places[action.from]();
  const { child, result } = await startShip(place, [...commandLine(action), ...JSON_OUTPUT], { env });
  run.child = child;
  cleanups.push(run.proxy.close, programs.stop, () => child.kill('SIGKILL'));

  const ending = await result;
  // What was held up must have landed before anyone looks.
  if (disturbing && (await Promise.race([disturbing.then(() => false), sleep(0, true)]))) {
    await disturbing;
    grace ??= sleep(GRACE_MS);
  }
  const writes = run.proxy.writes();
  await grace;
  over = true;
  await vi.waitUntil(() => writes.every(({ status, refused }) => status || refused), { timeout: 30_000 });

  const json = ending.signal ? undefined : ending.stdout && ending.json;
  return {
    word: ending.signal === 'SIGKILL' ? 'killed' : `${ending.exitCode ?? ending.signal} ${json?.outcome}`,
    ...{ json, met, ran, writes, stderr: ending.stderr },
    touched: pushed || writes.some((write) => write.status < 300 && isToObject(write)),
  };
}
