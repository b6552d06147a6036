import { PassThrough } from 'node:stream';
import { describe, expect, it, vi } from 'vitest';
import { confirm } from '../../../src/cli/confirm.js';
import { fromRecord } from '../../../src/delivery/promotion/verified.js';
import { checkBranch } from '../../../src/release/branches.js';
import { UsageError } from '../../../src/system/errors.js';

describe('the release to promote', () => {
  const record = (...entries) => ({
    history: entries.map((entry, index) => ({
      number: index + 1,
      source: `commit-${index + 1}`,
      images: [],
      ...entry,
    })),
  });
  const GOOD = { status: 'deployed' };

  it('is the last that went through, whatever was undone since', () => {
    expect(fromRecord(record(GOOD, GOOD, { status: 'undone' }), 'staging').commit).toBe('commit-2');
  });

  it.each([
    [[], 'nothing is deployed in staging'],
    [[{ status: 'undone' }], 'nothing is deployed in staging'],
    [[GOOD, { status: 'pending' }], 'release 2 of staging is under way'],
    [[GOOD, { status: 'stuck' }, { status: 'undone' }], 'release 2 of staging failed'],
    [[GOOD, { ...GOOD, dirty: true }], 'uncommitted changes'],
    [[GOOD, { status: 'applied' }], 'never followed'],
  ])('is refused after %j', (entries, why) => {
    expect(() => fromRecord(record(...entries), 'staging')).toThrow(why);
  });
});

describe("an environment's branches", () => {
  const check = (branches, branch, promoted?) =>
    checkBranch(
      { branch, head: 'head', commit: 'head' },
      promoted,
      { name: 'production', branches },
      { descends: async (_head, older) => older === 'merged' },
    );

  it.each([
    [[], undefined, undefined, undefined],
    [['main', 'release/*'], 'release/1.2', undefined, undefined],
    [['main'], 'main', 'merged', undefined],
    [['main'], 'main', 'head', undefined],
    [['main'], 'main-2', undefined, 'this is main-2'],
    [['main'], 'fix/main', undefined, 'this is fix/main'],
    [['main'], undefined, undefined, 'HEAD is on no branch'],
    [['main'], 'main', 'unmerged', 'this checkout of main does not contain unmerged'],
  ])('%j on %s, promoting %s', async (branches, branch, promoted, why) => {
    expect((await check(branches, branch, promoted))?.message.split(', and ')[1]).toBe(why);
  });
});

describe('confirmation', () => {
  function ask(typed, { flags = {}, isTTY = true, ahead = '' } = {}) {
    const [input, output] = [new PassThrough(), new PassThrough()].map((stream) => Object.assign(stream, { isTTY }));
    input.write(ahead);
    output.once('data', () => setImmediate(() => input.end(typed)));
    return confirm(
      { text: 'Change shop?' },
      { environment: { confirm: true } } as never,
      { undo: true, ...flags },
      { input, output },
    );
  }

  it.each(['y\r', ' YES \r'])('is given by %j', (typed) => expect(ask(typed)).resolves.toBeUndefined());
  it.each(['\r', 'n\r', 'yesterday\r', '\x03', ''])('is not given by %j', (typed) =>
    expect(ask(typed)).rejects.toThrow('not confirmed'),
  );
  it.each(['y\r', 'y'])('is not given by %j before the question', (ahead) =>
    expect(ask('\r', { ahead })).rejects.toThrow('not confirmed'),
  );
  it('is asked again where the facts have changed meanwhile', async () => {
    const [input, output] = [new PassThrough(), new PassThrough()].map((one) => Object.assign(one, { isTTY: true }));
    const [facts, answers] = [
      ['commit a', 'commit b'],
      ['y\r', 'n\r'],
    ];
    let shown = '';
    output.on('data', (chunk) => {
      shown += chunk;
      if (String(chunk).includes('[y/N]')) setImmediate(() => input.write(answers.shift()));
    });
    vi.useFakeTimers({ toFake: ['Date'] });
    const question = { text: 'Change shop?', describe: async () => facts.shift() ?? '' };
    const asked = confirm(question, { environment: { confirm: true } } as never, { undo: true }, { input, output });
    await expect(asked.finally(() => vi.useRealTimers())).rejects.toThrow('not confirmed');
    expect(shown).toMatch(/commit a[\s\S]*has changed[\s\S]*commit b/);
  });
  it('is never read from a pipe', () => expect(ask('y\n', { isTTY: false })).rejects.toBeInstanceOf(UsageError));
  it.each([{ yes: true }, { dryRun: true }])('is not asked for with %j', (flags) =>
    expect(ask('', { flags, isTTY: false })).resolves.toBeUndefined(),
  );
});
