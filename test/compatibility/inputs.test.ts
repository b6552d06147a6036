import { describe, expect, it } from 'vitest';
import { scratch, withSimulatedNode } from '../support/sandbox.js';
import { ship } from '../support/ship.js';
import { byValue, lostFields } from './fields.js';
import { fixture, PINS } from './fixtures.js';
import { loadConfigs, runTask } from './scenarios.js';
import { today } from './today.js';
import { typeCheck } from './types.js';

describe.each(PINS)('%s', (pin) => {
  const setting = today(pin);

  withSimulatedNode("a user's task", () => {
    it('gets the same inputs and context, and is heard in the same way', async () => {
      expect(lostFields(fixture(pin, 'task.json'), await runTask(setting), byValue)).toEqual([]);
    });
  });

  it('a task in TypeScript compiles against the exports', async () => {
    expect(await typeCheck(setting)).toEqual({ exitCode: 0, errors: '' });
  });

  it('every key of ship.yaml and of a pipeline file loads', async () => {
    for (const failure of await loadConfigs(setting)) expect(failure.reason, failure.message).toBe('UnknownStep');
  });

  // In an empty folder, a command whose flags are accepted stops at the missing configuration.
  it.each(fixture(pin, 'flags.json').map((line) => line.split(' ')))('%s takes every flag', async (...args) => {
    const { exitCode, stdout } = await ship(scratch(), args);
    const failure = exitCode === 0 ? undefined : JSON.parse(stdout).failure;
    expect(failure?.reason, failure?.message).not.toBe('Usage');
  });
});

it('an unknown flag is refused as Usage, by which a lost one shows', async () => {
  const { json } = await ship(scratch(), ['status', '--absent', '--output', 'json']);
  expect(json.failure.reason).toBe('Usage');
});

it.each(['-h', '--help', '-V', '--version', 'completion zsh', 'completion fish'])('ship %s answers', async (line) => {
  expect(await ship(scratch(), line.split(' '))).toMatchObject({ exitCode: 0, stdout: expect.stringMatching(/\w/) });
});
