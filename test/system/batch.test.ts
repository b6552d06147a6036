import { expect, it } from 'vitest';
import { batched } from '../../src/system/batch.js';

/** Work that ends when the test says so. */
function steered() {
  const started = [];
  const ask = batched((items, { signal }) => new Promise((end) => started.push({ items, signal, end })));
  return { started, ask, until: (count) => expect.poll(() => started.length, { interval: 1 }).toBe(count) };
}

it('never answers with work that began before the question', async () => {
  const { started, ask, until } = steered();
  const first = [ask('a'), ask('b')];
  await until(1);
  const second = [ask('c'), ask('d')];
  started[0].end('old');
  await until(2);
  started[1].end('new');
  expect(await Promise.all([...first, ...second])).toEqual(['old', 'old', 'new', 'new']);
  expect(started.map(({ items }) => items.join(''))).toEqual(['ab', 'cd']);
});

it('goes on past a batch that hangs', async () => {
  const { started, ask, until } = steered();
  void ask('a');
  await until(1);
  const next = ask('b');
  await until(2);
  started[1].end('done');
  expect(await next).toBe('done');
});

it('stops the work only when its last caller has left', async () => {
  const { started, ask, until } = steered();
  const callers = [new AbortController(), new AbortController()];
  const asked = callers.map(({ signal }) => ask('a', { signal }));
  await until(1);
  for (const [index, caller] of callers.entries()) {
    caller.abort(new Error(`left ${index}`));
    await expect(asked[index]).rejects.toThrow(`left ${index}`);
    expect(started[0].signal.aborted).toBe(index === 1);
  }
});

it('serves a caller who comes after all others have left', async () => {
  const ask = batched(async (items) => items);
  await expect(ask('a', { signal: AbortSignal.abort(new Error('left')) })).rejects.toThrow('left');
  expect(await ask('b')).toEqual(['b']);
});
