import { once } from 'node:events';
import { describe, expect, it } from 'vitest';
import { runPipeline } from '../../src/pipeline/runner.js';
import { Stale } from '../../src/pipeline/task.js';
import { Halt } from '../../src/system/errors.js';

function step(name, { needs = [], gives = [], run = async () => {}, planned = {}, ...rest } = {}) {
  const outputs = (value) => Object.fromEntries(gives.map((key) => [key, value]));
  const task = {
    ...{ name, needs, gives },
    plan: async (inputs) => ({ plan: inputs, predicted: outputs(`predicted by ${name}`), ...planned }),
    run: async (inputs, context) => outputs((await run(inputs, context)) ?? `made by ${name}`),
  };
  return { task, ...rest };
}

async function go(steps, more = {}) {
  const values = {};
  const context = (_step, logger) => logger;
  const signal = new AbortController().signal;
  const ending = await runPipeline({
    steps,
    values,
    dryRun: false,
    signal,
    emit() {},
    readContext: context,
    writeContext: context,
    ...more,
  });
  return { ...ending, values, statuses: ending.reports.map(({ status }) => status) };
}

const untilStopped = (_inputs, { signal }) => once(signal, 'abort').then(() => signal.throwIfAborted());
const failing = (error) => () => Promise.reject(error);

describe('the runner', () => {
  it('overlaps steps that do not need each other', async () => {
    let meet;
    const met = new Promise((resolve) => {
      meet = resolve;
    });
    const { values } = await go([
      step('a', { gives: ['x'], run: () => met }),
      step('b', { gives: ['y'], run: async () => meet('met') }),
      step('c', { needs: ['x', 'y'], gives: ['z'], run: async ({ x, y }) => `${x}, ${y}` }),
    ]);
    expect(values.z).toBe('met, made by b');
  });

  it('runs a barrier alone', async () => {
    const order = [];
    const noting = (name) => async () => {
      order.push(`${name}+`);
      await new Promise(setImmediate);
      order.push(`${name}-`);
    };
    await go([
      step('a', { run: noting('a') }),
      step('b', { run: noting('b'), barrier: true }),
      step('c', { run: noting('c') }),
    ]);
    expect(order.join(' ')).toBe('a+ a- b+ b- c+ c-');
  });

  it('calls plan alone in a dry run, and passes on what was predicted', async () => {
    const run = failing(new Error('ran'));
    const { values, statuses } = await go([step('a', { gives: ['x'], run }), step('b', { needs: ['x'], run })], {
      dryRun: true,
    });
    expect([values, statuses]).toEqual([{ x: 'predicted by a' }, ['planned', 'planned']]);
  });

  it('refuses a pipeline that lacks what a step needs, before anything runs', async () => {
    const steps = [
      step('a', { run: failing(new Error('ran')) }),
      step('b', { needs: ['x'] }),
      step('c', { gives: ['x'] }),
    ];
    await expect(go(steps)).rejects.toMatchObject({
      failure: { reason: 'IncompletePipeline', remedy: 'Place it after "c".' },
    });
  });

  it('stops the steps beside a failure, and starts no more', async () => {
    const error = new Error('broken');
    const late = async () => new Promise(setImmediate).then(failing(error));
    const { stopped, statuses } = await go([
      step('a', { run: untilStopped }),
      step('b', { gives: ['x'], run: late }),
      step('c', { needs: ['x'] }),
    ]);
    expect([stopped, statuses]).toEqual([{ step: 'b', error }, ['skipped', 'failed', 'skipped']]);
  });

  it('does not count a halt as a failure', async () => {
    expect((await go([step('a', { run: failing(new Halt('no need')) })])).reports).toMatchObject([
      { status: 'skipped', summary: 'no need' },
    ]);
  });

  it('times each attempt out, and tries again as often as allowed', async () => {
    let attempts = 0;
    const run = (...args) => ++attempts && untilStopped(...args);
    const { stopped } = await go([step('a', { run, timeoutMs: 10, retries: 1 })]);
    expect([attempts, stopped.error.failure.reason]).toEqual([2, 'Timeout']);
  });

  it('repeats the steps whose outputs went stale', async () => {
    let tip = 0;
    const push = async ({ x }) => (x === 1 ? Promise.reject(new Stale('moved', ['a'])) : `on ${x}`);
    const { values } = await go([
      step('a', { gives: ['x'], run: async () => ++tip }),
      step('b', { needs: ['x'], gives: ['y'], run: push }),
    ]);
    expect(values.y).toBe('on 2');
  });
});
