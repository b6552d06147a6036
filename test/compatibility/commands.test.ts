import { beforeAll, describe, expect, it } from 'vitest';
import { withSimulatedNode } from '../support/sandbox.js';
import { byType, lostFields } from './fields.js';
import { fixture, PINS } from './fixtures.js';
import { runCommands } from './scenarios.js';
import { today } from './today.js';

describe.each(PINS)('%s', (pin) => {
  const setting = today(pin);

  withSimulatedNode('the JSON keeps its fields and their types, its outcome and its exit code', () => {
    let results;
    beforeAll(async () => {
      results = await runCommands(setting);
    });

    const documents = fixture(pin, 'commands.json');
    it.each(Object.keys(documents))('%s', (name) => {
      const pinned = documents[name];
      const { outcome, exitCode, stderr } = results[name];
      expect({ outcome, exitCode }, stderr).toEqual({ outcome: pinned.outcome, exitCode: pinned.exitCode });
      expect(lostFields(pinned, results[name], byType)).toEqual([]);
    });
  });
});
