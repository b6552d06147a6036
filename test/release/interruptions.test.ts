import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { stringify } from 'yaml';
import { chart, hook, settings } from '../support/chart.js';
import { startFaultProxy } from '../support/fault-proxy.js';
import { configMap, deployment, fault, JSON_OUTPUT, job, release, shipJson, yamlOf } from '../support/releases.js';
import { exhaustive, kubectl, scratch, withProgram, withSimulatedNode } from '../support/sandbox.js';
import { startShip } from '../support/ship.js';
import { nextRelease, service, wholeRelease } from './releases.js';

const colour = (value) => [configMap('settings', { colour: value })];
const liveColour = async (shop) => (await shop.get('configmap/settings')).data.colour;
const toSettings = ({ write, path }) => write && path.endsWith('/configmaps/settings');
const pipeline = (...steps) => stringify({ extends: 'default', steps });

/** A second release, started through a proxy. `rule` gets each request, and the process. */
async function secondRelease(test, rule, environment = {}) {
  const [shop, proxy] = await Promise.all([release(colour('red'), environment), startFaultProxy()]);
  test.onTestFinished(proxy.close);
  await shipJson(shop);
  await shop.change(colour('blue'));
  const run = await startShip(shop, JSON_OUTPUT, { env: { KUBECONFIG: proxy.kubeconfig } });
  proxy.intercept((request) => rule(request, run.child));
  return { shop, proxy, ...(await run.result) };
}

function preReceive({ remote }, script) {
  mkdirSync(join(remote, 'hooks'), { recursive: true });
  writeFileSync(join(remote, 'hooks/pre-receive'), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
}

function isRunning(pid) {
  try {
    process.kill(pid, 0);
    // A container's first process may never collect an orphan.
    return !existsSync('/proc') || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

withSimulatedNode('the last word of a run', () => {
  it.concurrent('that fails is also that of an undo which waited for it', async ({ expect }) => {
    const gate = join(scratch(), 'gate');
    const check = ['sh', '-c', `test ! -e broken || { until [ -e ${gate} ]; do sleep 0.2; done; false; }`];
    const shop = await release(colour('red'), { verify: [{ run: check, retries: 0 }] });
    await shipJson(shop);
    await shop.change(colour('green'));
    await shipJson(shop);
    await shop.publish('Break it', { broken: '', 'deploy/all.yaml': yamlOf(colour('blue')) });
    const deploy = await startShip(shop);
    await expect.poll(() => liveColour(shop)).toBe('blue');
    const undo = await startShip(shop, ['undo']);
    await undo.printed(/waiting for the lock/);
    writeFileSync(gate, '');
    expect([(await deploy.result).exitCode, (await undo.result).exitCode, await liveColour(shop)]).toEqual([
      3,
      0,
      'green',
    ]);
  });

  it.concurrent.for([
    ['Promise.reject(new Error(process.env.DB_PASSWORD)); await new Promise((go) => setTimeout(go, 9000))', 3],
    ['process.exit(0)', 4],
  ])("is not left to a user's task that does %s", async ([code, exitCode]) => {
    const task = `export default { needs: [], gives: [], plan: () => ({}), async run() { ${code} } }`;
    const files = { 'p.yaml': pipeline({ name: 'own', after: 'apply', uses: './task.mjs' }), 'task.mjs': task };
    const shop = await release(colour('red'), { pipeline: 'p.yaml', files });
    const result = await (await startShip(shop, [], { env: { DB_PASSWORD: 'made-up-word' } })).result;
    expect([result.exitCode, (result.stdout + result.stderr).includes('made-up-word')]).toEqual([exitCode, false]);
  });

  it.concurrent('waits for a write in flight, and undoes that too', async (test) => {
    let held = false;
    const { shop, proxy, json } = await secondRelease(test, (request, child) => {
      if (held || !toSettings(request)) return undefined;
      held = child.kill('SIGTERM');
      return { delayMs: 1500 };
    });
    expect(proxy.writes().filter(({ status }) => !status)).toEqual([]);
    expect([json.outcome, await liveColour(shop)]).toEqual(['undone', 'red']);
  });

  it.concurrent('is stuck at the deadline where a write gets no answer, and the next run cleans up', async (test) => {
    let held = false;
    const hang = (request) => {
      if (held || !toSettings(request)) return undefined;
      held = true;
      return new Promise(() => {});
    };
    const { shop, exitCode, json } = await secondRelease(test, hang, { deadline: '5s' });
    expect([exitCode, json.undo.left[0].message]).toEqual([4, expect.stringContaining('may still carry it out')]);
    expect((await shipJson(shop)).outcome).toBe('deployed');
    expect((await shop.history()).map(({ status }) => status)).toEqual(['deployed', 'undone', 'deployed']);
  });

  it.concurrent('is deployed after a signal that comes as the release is made final', async (test) => {
    const { shop, exitCode, json } = await secondRelease(test, ({ write, path }, child) =>
      write && path.includes('.objects.') && child.kill('SIGTERM') ? { delayMs: 300 } : undefined,
    );
    expect([exitCode, json.outcome, await liveColour(shop)]).toEqual([0, 'deployed', 'blue']);
  });

  it.concurrent('is deployed though someone annotates the record, and the annotation stays', async (test) => {
    const annotate = async (request) => {
      const [, namespace] = /namespaces\/([^/]+)/.exec(request.path) ?? [];
      if (toSettings(request)) await kubectl('annotate', 'configmap/ship.shop', 'team=shop', '-n', namespace);
    };
    const { shop, json } = await secondRelease(test, annotate);
    expect(json.outcome).toBe('deployed');
    expect((await shop.get('configmap/ship.shop')).metadata.annotations.team).toBe('shop');
  });

  it.concurrent('waits for a push in flight, and reverts it', async ({ expect }) => {
    const app = await service({ delivery: 'none' });
    const seen = join(scratch(), 'pushing');
    preReceive(app, `[ -e ${seen} ] || { touch ${seen}; sleep 2; }`);
    const before = await app.remoteGit('rev-parse', 'main^{tree}');
    const run = await startShip(app, JSON_OUTPUT);
    await expect.poll(() => existsSync(seen)).toBe(true);
    run.child.kill('SIGTERM');
    expect((await run.result).json.outcome).toBe('undone');
    expect(await app.remoteGit('rev-parse', 'main^{tree}')).toBe(before);
  });

  it.concurrent.runIf(exhaustive)('is stuck at the deadline where a push hangs', async ({ expect }) => {
    const app = await service({ delivery: 'none', deadline: '5s' });
    preReceive(app, 'sleep 100; exit 1');
    expect(await shipJson(app)).toMatchObject({ exitCode: 4, failure: { step: 'commit' } });
  });
});

withSimulatedNode('a killed run', () => {
  it.concurrent("takes a user's step with it, and what that had started", async ({ expect }) => {
    const file = join(scratch(), 'pid');
    const step = { name: 'slow', before: 'apply', run: ['sh', '-c', `sleep 600 & echo $! >${file}; wait`] };
    const shop = await release(colour('red'), { pipeline: 'p.yaml', files: { 'p.yaml': pipeline(step) } });
    const run = await startShip(shop);
    const pid = () => Number(existsSync(file) && readFileSync(file, 'utf8'));
    await expect.poll(pid).toBeGreaterThan(0);
    expect(isRunning(pid())).toBe(true);
    run.child.kill('SIGKILL');
    await expect.poll(() => isRunning(pid())).toBe(false);
  });

  it.concurrent.runIf(exhaustive)(
    'has its Job awaited by the next run, and stopped at its timeout',
    async ({ expect }) => {
      const step = { name: 'migrate', before: 'apply', job: 'job.yaml', timeout: '6s' };
      const files = { 'p.yaml': pipeline(step), 'job.yaml': yamlOf([job('migrate', fault('hang'))]) };
      const shop = await release(colour('red'), { pipeline: 'p.yaml', files });
      const run = await startShip(shop);
      await expect.poll(() => shop.get('job/migrate').catch(() => {})).toBeDefined();
      run.child.kill('SIGKILL');
      await run.result;
      expect((await shipJson(shop, 'undo')).warnings[0]).toContain('Job/migrate, which an earlier run started');
      expect((await shop.get('jobs')).items.filter(({ metadata }) => !metadata.deletionTimestamp)).toEqual([]);
    },
  );

  it.concurrent('of ship undo, run again, ends where it was going', async ({ expect }) => {
    const objects = (value) => [
      ...colour(value),
      deployment('web', { envFrom: [{ configMapRef: { name: 'settings' } }] }),
    ];
    const shop = await release(objects('red'), { soak: '1s' });
    await shipJson(shop);
    await shop.change(objects('blue'));
    await shipJson(shop);
    const run = await startShip(shop, ['undo']);
    await run.printed(/^apply .*done/m);
    run.child.kill('SIGKILL');
    await run.result;
    expect([(await shipJson(shop, 'undo')).exitCode, await liveColour(shop)]).toEqual([0, 'red']);
  });

  it.concurrent('is undone from a clone that has not pulled since', async ({ expect }) => {
    const app = await service();
    const first = await nextRelease(app, 1);
    await shipJson(app);
    const older = await app.clone();
    await nextRelease(app, 2, 'never-ready');
    const run = await startShip(app);
    await run.printed(/^rollout/m);
    run.child.kill('SIGKILL');
    await run.result;
    expect((await shipJson(older, 'undo')).exitCode).toBe(0);
    expect((await wholeRelease(app)).source).toBe(first);
  });

  withProgram('helm')('under Helm', () => {
    it.concurrent('leaves no hook to run behind the next release, and does not write over that', async () => {
      const waiting = hook('pre-upgrade', 'none').replace('backoffLimit: 0', 'suspend: true');
      const files = (value) =>
        chart({ settings: settings(), hook: value === 'blue' ? waiting : '' }, `settings: { colour: ${value} }`);
      const shop = await release([], { delivery: 'helm', manifests: { chart: 'chart' }, files: files('red') });
      await shipJson(shop);
      await shop.publish('Blue', files('blue'));
      const run = await startShip(shop);
      await expect.poll(() => shop.get('job/migrate').catch(() => {})).toBeDefined();
      run.child.kill('SIGKILL');
      await shop.publish('Green', files('green'));
      expect((await shipJson(shop)).outcome).toBe('deployed');
      expect((await shop.get('jobs')).items).toEqual([]);
      await sleep(2000);
      expect(await liveColour(shop)).toBe('green');
    });
  });
});
