import { it } from 'vitest';
import { startFaultProxy } from '../support/fault-proxy.js';
import { JSON_OUTPUT, shipJson } from '../support/releases.js';
import { exhaustive, kubectlGet, withSimulatedNode } from '../support/sandbox.js';
import { startShip } from '../support/ship.js';
import { system, withContexts } from '../support/system.js';

const LANES = 4;
const CLUSTERS = ['eu', 'us'];

/** Three releases in two clusters, deployed. A file named for one of them fails its check. */
async function start({ onTestFinished }, more = {}) {
  const verify = [{ run: ['test', '!', '-e', '.git/fail-{release}-{cluster}'], retries: 0 }];
  const shop = await system({ git: {}, clusters: CLUSTERS, bare: ['db'], verify, ...more });
  const { exitCode, stderr } = await shop.ship();
  if (exitCode !== 0) throw new Error(stderr);
  async function through(rule) {
    const proxy = await startFaultProxy();
    onTestFinished(proxy.close);
    proxy.intercept(rule);
    return ['--kubeconfig', withContexts(CLUSTERS, proxy.kubeconfig)];
  }
  /** Resolves to whether the run got as far as that write. */
  async function killedAt(number, ...args) {
    let writes = 0;
    const kill = () => run.child.kill('SIGKILL');
    const flags = await through(({ write }) => (write && ++writes === number ? { after: kill } : undefined));
    const run = await startShip(shop, [...args, ...JSON_OUTPUT, ...flags]);
    return (await run.result).signal === 'SIGKILL';
  }
  return Object.assign(shop, { through, killedAt });
}

/** The one version that all have, in the clusters and in Git. Throws where they differ, or a change is unfinished. */
async function settled(shop, expect) {
  const [versions, histories] = await Promise.all([shop.versions(), shop.histories()]);
  expect(new Set(Object.values(versions)).size, JSON.stringify(versions)).toBe(1);
  expect(
    Object.values(histories)
      .flat()
      .filter(({ status }) => status !== 'deployed' && status !== 'undone'),
  ).toEqual([]);
  const current = Object.values(histories).map((history) => history.findLast(({ status }) => status === 'deployed'));
  expect(new Set(current.map(({ source }) => source)).size).toBe(1);
  for (const [index, namespace] of shop.namespaces.entries())
    for (const { metadata, spec } of (await kubectlGet('deployments', '--namespace', namespace)).items) {
      const { images } = histories[`${metadata.name} in ${CLUSTERS[index]}`].findLast(
        ({ status }) => status === 'deployed',
      );
      expect(spec.template.spec.containers[0].image).toContain(images[0].digest);
      const inGit = await shop.remoteGit('show', `main:${metadata.name}/deploy/all.yaml`);
      expect(inGit).toContain(images[0].digest);
    }
  return versions['db in eu'];
}

/** A next run that deploys nothing itself, of just one release in one cluster. */
async function touch(shop, number, expect) {
  const only = ['--only', ['api', 'web'][number % 2], '--cluster', CLUSTERS[(number >> 1) % 2]];
  const next = await shop.ship('restart', ...only);
  expect(next.outcome, next.stderr).toBe('restarted');
}

/** As a developer would: the images in the manifests stay ship's. */
async function edit(shop, version, names = ['db', 'api', 'web']) {
  await shop.pull();
  for (const name of names) {
    await shop.replace(`${name}/deploy/all.yaml`, /version: .*/, `version: "${version}"`);
    await shop.write({ [`${name}/app/version`]: String(version) });
  }
  await shop.publish(`Make ${version}`);
}

/** Each makes one change from `before`, kills a run at a write, runs again, and gives the versions that may then run. */
const SCENARIOS = {
  async 'a deploy'(shop, number, { before, version }, expect) {
    await edit(shop, version);
    if (!(await shop.killedAt(number))) return undefined;
    const isDecided = Object.values(await shop.histories()).some(
      (history) => history.at(-1).status === 'deployed' && history.at(-1).startedAt > before.time,
    );
    await touch(shop, number, expect);
    return [isDecided ? version : before.version];
  },
  async 'a deploy that fails in the last'(shop, number, { before, version }, expect) {
    await edit(shop, version);
    await shop.write({ '.git/fail-web-us': '' });
    const wasKilled = await shop.killedAt(number);
    await shop.write({ '.git/fail-web-us': null });
    await touch(shop, number, expect);
    return wasKilled ? [before.version] : undefined;
  },
  async 'an undo'(shop, number, { before, version }, expect) {
    await edit(shop, version);
    expect(await shop.ship()).toMatchObject({ outcome: 'deployed' });
    if (!(await shop.killedAt(number, 'undo'))) return undefined;
    const leases = await Promise.all(shop.namespaces.map((one) => kubectlGet('leases', '--namespace', one)));
    const hadEnded = leases.every(({ items }) => items.every(({ spec }) => !spec.holderIdentity));
    if (number % 3 === 0 || hadEnded) {
      await touch(shop, number, expect);
      return [before.version, version];
    }
    const again = await shop.ship('undo');
    expect(again.exitCode, again.stderr).toBe(0);
    return [before.version];
  },
};

const SAMPLE = { 'a deploy': 76, 'an undo': 8 };
const lanes = Object.keys(SCENARIOS).flatMap((name) =>
  exhaustive
    ? Array.from({ length: LANES }, (_, lane) => [name, Array.from({ length: 60 }, (_, at) => 1 + lane + at * LANES)])
    : name in SAMPLE
      ? [[name, [SAMPLE[name]]]]
      : [],
);

withSimulatedNode('three releases in two clusters', () => {
  it.concurrent.for(lanes)(
    'have all of a change or none, after a kill in %s (%#)',
    { timeout: 1_800_000 },
    async ([name, numbers], test) => {
      const shop = await start(test);
      let running = 1;
      for (const [index, number] of numbers.entries()) {
        const change = { before: { version: running, time: new Date().toISOString() }, version: index + 2 };
        try {
          const allowed = await SCENARIOS[name](shop, number, change, test.expect);
          running = await settled(shop, test.expect);
          if (process.env.MODEL_VERBOSE) console.log(name, number, allowed ? running === change.version : 'ended');
          if (!allowed) return test.expect(index).toBeGreaterThan(0);
          test.expect(allowed).toContain(running);
        } catch (error) {
          throw Object.assign(error, { message: `killed at write ${number}: ${error.message}` });
        }
      }
    },
  );

  it.concurrent.runIf(exhaustive)('take turns where two runs overlap, and the newer commit stays', async (test) => {
    const shop = await start(test);
    const pairs = [
      [
        ['--only', 'db', '--only', 'api'],
        ['--only', 'web', '--only', 'api'],
      ],
      [[], ['--only', 'web', '--only', 'db', '--cluster', 'us']],
      [[], []],
    ];
    for (const [round, selections] of [...pairs, ...pairs, ...pairs].entries()) {
      const version = 10 * (round + 1);
      await edit(shop, version);
      const older = await shop.clone();
      await edit(shop, version + 1);
      const writers: number[] = [];
      const flags = await Promise.all(
        [0, 1].map((who) =>
          shop.through(({ write, path }) => void (write && !path.includes('/leases') && writers.push(who))),
        ),
      );
      const runs = await Promise.all(
        [older, shop].map((place, who) => shipJson(place, ...selections[who], ...flags[who])),
      );
      test
        .expect(
          runs.map(({ exitCode }) => exitCode),
          runs.map(({ stderr }) => stderr).join('\n'),
        )
        .toEqual([0, 0]);
      test.expect(writers.join('')).toMatch(/^(0*1*|1*0*)$/);
      const versions = await shop.versions();
      for (const { name, cluster } of runs[1].releases)
        test.expect(versions[`${name} in ${cluster}`]).toBe(version + 1);
    }
  });
});
