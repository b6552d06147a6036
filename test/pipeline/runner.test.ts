import { once } from 'node:events';
import { describe, expect, it } from 'vitest';
import { Runner } from '../../src/pipeline/runner.js';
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
  const runner = new Runner({
    steps,
    values,
    dryRun: false,
    signal,
    emit() {},
    readContext: context,
    writeContext: context,
    ...more,
  });
  await runner.run();
  const { reports, stopped } = runner;
  return { reports, stopped, values, statuses: reports.map(({ status }) => status) };
}

const untilStopped = (_inputs, { signal }) => once(signal, 'abort').then(() => signal.throwIfAborted());
const failing = (error) => () => Promise.reject(error);

describe('the runner', () => {
  it('goes on beside a background step, until its outputs are needed', async () => {
    let meet;
    const met = new Promise((resolve) => {
      meet = resolve;
    });
    const { values } = await go([
      step('a', { gives: ['x'], run: () => met, background: true }),
      step('b', { gives: ['y'], run: async () => meet('met') }),
      step('c', { needs: ['x', 'y'], gives: ['z'], run: async ({ x, y }) => `${x}, ${y}` }),
    ]);
    expect(values.z).toBe('met, made by b');
  });

  it('keeps the order of the list, and has a barrier wait for the background', async () => {
    const order = [];
    const noting = (name) => async () => {
      order.push(`${name}+`);
      await new Promise(setImmediate);
      order.push(`${name}-`);
    };
    await go([
      step('a', { run: noting('a'), background: true }),
      step('b', { run: noting('b'), barrier: true }),
      step('c', { run: noting('c') }),
      step('d', { run: noting('d') }),
    ]);
    expect(order.join(' ')).toBe('a+ a- b+ b- c+ c- d+ d-');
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
      step('a', { run: untilStopped, background: true }),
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

  it('repeats all that came of a stale input, and nothing else', async () => {
    const runs = { a: 0, checks: 0, aside: 0 };
    const counting = (name) => async () => ++runs[name];
    const push = async ({ x, checked }) => (x === 1 ? Promise.reject(new Stale('moved', 'x')) : `on ${x}, ${checked}`);
    const { values } = await go([
      step('a', { gives: ['x'], run: counting('a') }),
      step('aside', { run: counting('aside') }),
      step('checks', { needs: ['x'], gives: ['checked'], run: counting('checks') }),
      step('b', { needs: ['x', 'checked'], gives: ['y'], run: push }),
    ]);
    expect([values.y, runs]).toEqual(['on 2, 2', { a: 2, checks: 2, aside: 1 }]);
  });

  it('shows a step only what it names, and takes only what it gives', async () => {
    const first = step('a', { gives: ['x', 'y'] });
    first.task.run = async () => ({ x: 1, y: 2, undeclared: 3 });
    const { values } = await go([first, step('b', { needs: ['x'], gives: ['seen'], run: async (inputs) => inputs })]);
    expect(values).toEqual({ x: 1, y: 2, seen: { x: 1 } });
  });

  it('names the step whose input was promised and not given', async () => {
    const first = step('a', { gives: ['x'] });
    first.task.run = async () => ({});
    const { stopped } = await go([first, step('b', { needs: ['x'] })]);
    expect(stopped).toMatchObject({ step: 'b', error: { failure: { reason: 'IncompletePipeline' } } });
  });
});
