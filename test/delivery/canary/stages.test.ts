import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { template } from '../../../src/operations/init/template.js';
import { canariesIn, HTTP, objectsOf, shopOf } from '../../support/canary.js';
import { startFaultProxy } from '../../support/fault-proxy.js';
import { run, succeed, userWith } from '../../support/in-process.js';
import { deployment, JSON_OUTPUT, shipJson, statusOf } from '../../support/releases.js';
import { exhaustive, kubectl, kubectlApply, withCluster } from '../../support/sandbox.js';
import { ship, startShip } from '../../support/ship.js';

const FAILURES = {
  crash: {
    reason: expect.stringMatching(/Crash|Error/),
    logs: expect.arrayContaining(['fatal: cannot open the database']),
  },
  'late-crash': { message: expect.stringContaining('did not stay up') },
  'http-500': { reason: 'UnexpectedStatus' },
  // The Secret's value is a word of the line.
  errors: { reason: 'MoreErrors', logs: [expect.stringMatching(/^\d+x ERROR order \d+ failed: \*\*\*$/)] },
};
const SAMPLE = { apply: ['errors'], helm: ['crash'] };
const stepOf = ({ steps }, name) => steps.find((step) => step.name === name);

withCluster('a canary', () => {
  it.concurrent.for(['apply', 'helm'])(
    'stops a bad release under %s, and leaves all as it was',
    async (delivery, test) => {
      const [shop, proxy] = await Promise.all([
        shopOf({ delivery, canary: { pods: 1, for: '30s' }, verify: [HTTP, { logs: {} }] }),
        startFaultProxy(),
      ]);
      test.onTestFinished(proxy.close);
      expect(stepOf(await succeed(shop), 'canary').summary).toBe('Deployment/shop: this is its first release');
      const before = await shop.state();

      for (const fault of exhaustive ? Object.keys(FAILURES) : SAMPLE[delivery]) {
        await shop.next({ fault, token: 'upstream timed out' });
        const [head, from] = [await shop.remoteGit('rev-parse', 'main'), proxy.writes().length];
        const { exitCode, json, stderr } = await ship(shop, JSON_OUTPUT, { env: { KUBECONFIG: proxy.kubeconfig } });
        expect(json, stderr).toMatchObject({ outcome: 'undone', failure: { step: 'canary', ...FAILURES[fault] } });
        expect(exitCode).toBe(3);
        expect(await shop.state()).toEqual(before);
        expect(await shop.remoteGit('rev-parse', 'main')).toBe(head);
        const writes = proxy.writes().slice(from);
        expect(writes.filter(({ path }) => /\/shop$/.test(path))).toEqual([]);
        const labels = writes
          .filter(({ method, path }) => method === 'PATCH' && path.endsWith('deployments/shop-canary'))
          .map(({ body }) => JSON.parse(body).spec.template.metadata.labels.app);
        expect(labels).toEqual(/^(crash|http-500)$/.test(fault) ? [undefined] : [undefined, 'shop']);
        if (fault === 'errors') expect(stderr).toMatch(/pods +old 2 +new 1[\s\S]*errors +old [\d.]+% +new [45]\d%/);
      }
    },
  );

  it.concurrent.for(exhaustive ? ['apply', 'helm'] : ['apply'])(
    'grows by the live replicas under %s, serves through the rollout, and is not repeated for a branch that moved',
    async (delivery, test) => {
      const canary = [
        { pods: 1, for: '1s' },
        { pods: '50%', for: '3s' },
      ];
      const [shop, proxy] = await Promise.all([shopOf({ delivery, canary, verify: [HTTP] }), startFaultProxy()]);
      test.onTestFinished(proxy.close);
      const env = { KUBECONFIG: proxy.kubeconfig };
      await succeed(shop);
      await kubectl('scale', 'deployment/shop', '--replicas=3', '--namespace', shop.namespace);
      await shop.next({ version: 2, replicas: 3, fault: 'none' });

      const planned = await ship(shop, ['--dry-run', ...JSON_OUTPUT], { env });
      expect(stepOf(planned.json, 'canary').details).toBe(
        'Deployment/shop-canary: 1 pod for 1s, then 2 pods for 3s; with ConfigMap/shop-canary',
      );
      expect(proxy.writes()).toEqual([]);

      let serving;
      proxy.intercept(async ({ write, path }) => {
        if (!write || !path.endsWith('deployments/shop')) return;
        const slices = (await shop.get('endpointslices')).items;
        serving = slices
          .flatMap(({ endpoints }) => endpoints)
          .filter((one) => one.conditions.ready && /canary/.test(one.targetRef.name));
      });
      const { result, printed } = await startShip(shop, ['--verbose', ...JSON_OUTPUT], { env });
      await printed(/pods +old 3 +new 2/);
      await (await shop.clone()).publish('Write a note', { 'NOTE.md': 'note' });
      const { json, stderr } = await result;
      expect(json.outcome, stderr).toBe('deployed');
      expect(json.steps.map(({ name }) => name).slice(-6)).toEqual([
        'canary',
        'commit',
        'apply',
        'rollout',
        'remove-canary',
        'verify',
      ]);
      expect(serving).toHaveLength(2);
      const sizes = proxy
        .writes()
        .filter(({ method, path }) => method === 'PATCH' && path.endsWith('deployments/shop-canary'));
      expect(sizes.map(({ body }) => JSON.parse(body).spec.replicas)).toEqual([1, 1, 2]);
      expect(canariesIn(await shop.state())).toEqual([]);

      await shop.pull();
      const again = await run(shop);
      expect([again.outcome, stepOf(again, 'canary').summary]).toEqual(['unchanged', 'no change to the pods']);
      const undone = await shipJson(shop, 'undo');
      expect([undone.exitCode, statusOf(undone, 'canary')]).toEqual([0, undefined]);
    },
  );

  it.concurrent('shares a copy, and skips a taken name or a full quota, in the role of ship init', async ({
    expect,
  }) => {
    const reading = (name, version) =>
      deployment(name, { envFrom: [{ configMapRef: { name: 'shop' } }], env: [{ name: 'VERSION', value: version }] });
    const others = (version) => [reading('cart', version), reading('till', version), reading('mail', version)];
    const shop = await shopOf({ canary: { for: 0 }, verify: [HTTP], git: undefined }, [
      ...objectsOf({ replicas: 1 }),
      ...others('1'),
    ]);
    await succeed(shop);
    // Four run. Two canaries and the rollout's first pod fit.
    const quota = {
      apiVersion: 'v1',
      kind: 'ResourceQuota',
      metadata: { name: 'pods' },
      spec: { hard: { pods: '7' } },
    };
    await kubectlApply([quota, deployment('cart-canary', {}, { replicas: 0 })], '--namespace', shop.namespace);
    await expect.poll(async () => (await shop.get('resourcequota/pods')).status.used?.pods).toBe('4');
    await shop.next({ fault: 'none', replicas: 1 }, others('2'));

    const kinds =
      '  - { apiGroups: ["", apps], resources: [configmaps, secrets, services, deployments], verbs: ["*"] }';
    const rules = parse(template('cluster/rules.yaml', { KINDS: kinds }));
    const result = await succeed(shop, { kubeconfig: await userWith(shop.namespace, rules) });
    expect(stepOf(result, 'remove-canary').summary).toBe(
      'ConfigMap/shop-canary, Deployment/shop-canary, Deployment/till-canary',
    );
    expect(result.warnings).toEqual([
      'no canary for Deployment/cart: the name Deployment/cart-canary is taken',
      expect.stringMatching(/^no canary for Deployment\/mail: there is no room.*ResourceQuota\/pods allows 7/),
    ]);
    expect((await shop.get('deployments')).items.map(({ metadata }) => metadata.name)).toEqual([
      'cart',
      'cart-canary',
      'mail',
      'shop',
      'till',
    ]);
  });

  it.concurrent('is capped by a quota, fails when scaled down, and is never skipped in silence', async ({ expect }) => {
    const canary = [
      { pods: '50%', for: '4s' },
      { pods: '100%', for: 0 },
    ];
    const shop = await shopOf({ canary, git: undefined }, objectsOf({ replicas: 4, fault: 'none' }));
    expect((await succeed(shop)).warnings).toEqual([]);
    const limit = async (hard) => {
      const quota = { apiVersion: 'v1', kind: 'ResourceQuota', metadata: { name: 'room' }, spec: { hard } };
      await kubectlApply([quota], '--namespace', shop.namespace);
      await expect.poll(async () => (await shop.get('resourcequota/room')).status.hard).toEqual(hard);
    };
    await limit({ pods: '6' });
    await shop.next({ replicas: 4 });

    for (const [replicas, reason] of [
      [0, 'ScaledToZero'],
      [1, 'CanaryIncomplete'],
    ]) {
      await expect.poll(async () => (await shop.get('resourcequota/room')).status.used?.pods).toBe('4');
      const { result, printed } = await startShip(shop, ['--verbose', ...JSON_OUTPUT]);
      await printed(/pods +old 4 +new 2/);
      await kubectl('scale', 'deployment/shop-canary', `--replicas=${replicas}`, '--namespace', shop.namespace);
      expect((await result).json).toMatchObject({
        outcome: 'undone',
        failure: { step: 'canary', reason },
        warnings: [expect.stringContaining('Deployment/shop gets 2 pods at most, not 4')],
      });
    }
    if (exhaustive) {
      await expect.poll(async () => (await shop.get('resourcequota/room')).status.used?.pods).toBe('4');
      expect(stepOf(await succeed(shop), 'canary').summary).toContain('2 pods for 4s, then 2 pods');
      await shop.next({ replicas: 4, fault: 'none' });
    }

    await limit({ configmaps: '1' });
    const warning = /no canary for Deployment\/shop: .*allows 1 of configmaps/;
    expect((await ship(shop, ['preview', '--output', 'markdown'])).stdout.replaceAll('\\', '')).toMatch(
      /no canary for .*allows 1 of configmaps/,
    );
    expect((await succeed(shop)).warnings).toEqual([expect.stringMatching(warning)]);
  });

  it.concurrent('that cannot run is refused under unchecked: fail', async ({ expect }) => {
    const shop = await shopOf({ canary: { for: 0 }, unchecked: 'fail' }, objectsOf({ replicas: 1 }));
    await succeed(shop);
    await kubectlApply([deployment('shop-canary', {}, { replicas: 0 })], '--namespace', shop.namespace);
    await shop.next({ replicas: 1, version: 2 });
    expect(await run(shop)).toMatchObject({
      outcome: 'failed',
      failure: { step: 'check-canary', reason: 'Unchecked' },
    });
  });
});
