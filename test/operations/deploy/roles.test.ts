import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { stringify } from 'yaml';
import { nextRelease, service, wholeRelease } from '../../release/releases.js';
import { configMap, job, release, shipJson, yamlOf } from '../../support/releases.js';
import { kubectlGet, scratch, withSimulatedNode } from '../../support/sandbox.js';
import { ship } from '../../support/ship.js';

const colour = (value) => [configMap('settings', { colour: value })];
const liveColour = async (shop) => (await shop.get('configmap/settings')).data.colour;
const pipeline = (...steps) => stringify({ extends: 'default', steps });
const withSteps = (steps, files = {}) =>
  release(colour('red'), { pipeline: 'p.yaml', files: { 'p.yaml': pipeline(...steps), ...files } });

withSimulatedNode('a run goes by roles and data', () => {
  it.concurrent('keeps the order of a whole list, so that a commit listed last follows the proof', async () => {
    const app = await service({ pipeline: 'p.yaml' });
    const steps = ['preflight', 'build', 'bump', 'validate', 'apply', 'rollout', 'verify', 'commit'];
    await app.publish('List the steps', { 'p.yaml': stringify({ steps }) });
    const head = await nextRelease(app, 1, 'crash');
    expect((await shipJson(app)).outcome).toBe('undone');
    expect(await app.remoteGit('rev-parse', 'main')).toBe(head);
  });

  it.concurrent('applies the configuration of the new tip after losing a race, though a Job ran before', async () => {
    const app = await service({ pipeline: 'p.yaml' });
    const other = await app.clone();
    const steps = [
      { name: 'migrate', before: 'commit', job: 'job.yaml' },
      { name: 'colleague', before: 'commit', run: ['git', '-C', other.dir, 'push', '-q'] },
    ];
    const files = { 'deploy/settings.yaml': yamlOf(colour('red')), 'job.yaml': yamlOf([job('migrate')]) };
    await app.publish('Add steps', { ...files, 'p.yaml': pipeline(...steps) });
    await other.pull();
    await other.commit('Blue', { 'deploy/settings.yaml': yamlOf(colour('blue')) });
    expect((await shipJson(app)).outcome).toBe('deployed');
    expect((await kubectlGet('configmap/settings', '-n', app.namespace)).data.colour).toBe('blue');
  });

  it.concurrent("takes a user's step for no built-in one, whatever its name", async () => {
    const shop = await withSteps([{ name: 'recall', after: 'verify', run: ['true'] }]);
    await shipJson(shop);
    await shop.change(colour('blue'));
    expect([(await shipJson(shop)).outcome, await liveColour(shop)]).toEqual(['deployed', 'blue']);
  });

  it.concurrent('calls whenFinal of a late task after its run, and ignores what it does not give', async () => {
    const calls = join(scratch(), 'calls');
    const task = `import { appendFileSync } from 'node:fs';
      const note = (text) => appendFileSync(${JSON.stringify(calls)}, text + ';');
      export default {
        gives: ['ticket'],
        plan: async () => ({}),
        run: async () => (note('run'), { ticket: 7, images: 'none' }),
        whenFinal: async ({ ticket }) => note(ticket),
      };`;
    const shop = await withSteps([{ name: 'notify', after: 'verify', uses: './task.mjs' }], { 'task.mjs': task });
    expect(await shipJson(shop)).toMatchObject({ outcome: 'deployed', images: [] });
    expect(readFileSync(calls, 'utf8')).toBe('run;7;');
  });

  it.concurrent('says that the release stands when a later step fails', async () => {
    const shop = await withSteps([{ name: 'announce', after: 'verify', run: ['false'] }]);
    expect(await shipJson(shop)).toMatchObject({ exitCode: 1, outcome: 'failed', final: 'deployed', release: 1 });
    await shop.change(colour('blue'));
    expect((await ship(shop)).stdout).toMatch(/release 2. That stands/);
  });
});

withSimulatedNode('what must be asked for', () => {
  it.concurrent('going back past an irreversible step', async () => {
    const shop = await withSteps([{ name: 'drop-column', before: 'apply', run: ['true'], irreversible: true }]);
    await shipJson(shop);
    await shop.change(colour('blue'));
    await shipJson(shop);
    const failure = { reason: 'Irreversible', message: expect.stringContaining('drop-column') };
    expect(await shipJson(shop, 'undo')).toMatchObject({ exitCode: 1, failure });
    expect(await liveColour(shop)).toBe('blue');
    expect([(await shipJson(shop, 'undo', '--allow-irreversible')).exitCode, await liveColour(shop)]).toEqual([
      0,
      'red',
    ]);
  });

  it.concurrent('deploying an image that ship undo withdrew', async () => {
    const app = await service();
    const first = await nextRelease(app, 1);
    await shipJson(app);
    await nextRelease(app, 2);
    await shipJson(app);
    await shipJson(app, 'undo');
    await app.publish('Fix a typo', { 'README.md': 'fixed' });
    expect(await shipJson(app)).toMatchObject({ exitCode: 1, failure: { reason: 'AlreadyUndone' } });
    expect((await wholeRelease(app)).source).toBe(first);
    expect((await shipJson(app, '--retry')).outcome).toBe('deployed');
  });
});
