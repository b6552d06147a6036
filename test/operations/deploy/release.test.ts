import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { generateKeyPair } from '../../../sandbox/signing-key.js';
import { app, changeSource, configure, DEPLOYMENT } from '../../support/app.js';
import { changesOf, JSON_OUTPUT, readyPods, shipJson, statusOf } from '../../support/releases.js';
import { repository } from '../../support/repository.js';
import {
  corpus,
  kubectl,
  kubectlGet,
  sandbox,
  scratch,
  uniqueName,
  withCluster,
  withCorpus,
  withSimulatedNode,
} from '../../support/sandbox.js';
import { ship } from '../../support/ship.js';

function filesUnder(dir) {
  const files = readdirSync(dir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map((entry) => join(entry.parentPath, entry.name));
  return Object.fromEntries(paths.map((path) => [path, createHash('sha256').update(readFileSync(path)).digest('hex')]));
}

withCluster('a release', () => {
  it.concurrent('that is broken only in its ConfigMap is undone whole, and is not tried again unasked', async () => {
    const service = await app({ environment: { soak: 0 } });
    // A lone new pod is in its back-off during the undo. A second could restart on the restored ConfigMap.
    await service.replace(DEPLOYMENT, /maxSurge: .*/, 'maxSurge: 1');
    await service.publish('Replace one pod at a time');
    expect(await shipJson(service)).toMatchObject({ exitCode: 0, outcome: 'deployed', release: 1 });
    const pods = await readyPods(service);
    const good = await service.read(DEPLOYMENT);
    const culprit = await configure(service, 'FAULT', 'crash');

    const { exitCode, stdout } = await ship(service);
    expect(exitCode).toBe(3);
    expect(stdout).toMatch(
      /stage "started".*CrashLoopBackOff.*fatal: cannot open the database.*restored ConfigMap\/greeter.*What to do/s,
    );
    expect(stdout).toContain(`${culprit.slice(0, 12)} Set FAULT to crash`);
    expect((await kubectlGet('configmap/greeter', '--namespace', service.namespace)).data.FAULT).toBe('none');
    expect(await readyPods(service)).toEqual(pods);
    expect((await service.pushedSubjects())[0]).toMatch(/^Revert greeter/);
    expect(`${await service.remoteGit('show', `main:${DEPLOYMENT}`)}\n`).toBe(good);

    expect(await shipJson(service)).toMatchObject({ exitCode: 1, failure: { reason: 'AlreadyUndone' } });
    await configure(service, 'FAULT', 'none');
    expect(await shipJson(service)).toMatchObject({ exitCode: 0, outcome: 'unchanged', release: 1 });
  });

  it.concurrent('that fails its check is undone, down to nothing if it was the first', async () => {
    const service = await app({
      environment: { soak: 0, verify: [{ run: ['sh', '-c', 'echo "no $SHIP_NAMESPACE"; exit 1'] }] },
    });
    const result = await shipJson(service);
    expect(result).toMatchObject({
      exitCode: 3,
      outcome: 'undone',
      failure: { step: 'verify', logs: [`no ${service.namespace}`] },
    });
    expect(['commit', 'apply', 'verify'].map((name) => statusOf(result, name))).toEqual(['undone', 'undone', 'failed']);
    expect(await kubectl('get', 'deployments,services', '--namespace', service.namespace, '--output=name')).toBe('');
  });

  it.concurrent('is planned without a write to files, Git, the registry or the cluster, as it is then deployed', async () => {
    const { privateKey } = await generateKeyPair('');
    const cache = scratch();
    const env = { CI_COMMIT_BRANCH: 'main', KEY: privateKey, COSIGN_PASSWORD: '', XDG_CACHE_HOME: cache };
    const service = await app({ project: { sign: { key: 'env://KEY' } }, environment: { soak: 0 } });
    const run = async (place, ...args) => (await ship(place, [...args, ...JSON_OUTPUT], { env })).json;
    const [host, name] = service.repository.split(/\/(.*)/);
    const everything = async () => ({
      // The working trees, their .git folders and the remote.
      files: { ...filesUnder(dirname(service.dir)), ...filesUnder(cache) },
      tags: await (await fetch(`http://${host}/v2/${name}/tags/list`)).text(),
      namespace: await kubectl('get', 'namespace', service.namespace, '--ignore-not-found', '--output=name'),
      objects: await kubectl(
        'get',
        'deployments,services,configmaps,secrets,leases',
        '--namespace',
        service.namespace,
        '--output=yaml',
      ),
    });
    const planThenDeploy = async (place) => {
      const before = await everything();
      const plan = await run(place, '--dry-run');
      expect(await everything()).toEqual(before);
      const real = await run(place);
      expect([plan.outcome, real.outcome]).toEqual(['planned', 'deployed']);
      expect(plan.steps.map(({ status }) => status)).toEqual(Array(10).fill('planned'));
      expect([changesOf(plan), plan.images[0].tag]).toEqual([changesOf(real), real.images[0].tag]);
      const after = await everything();
      for (const part of ['files', 'tags', 'objects']) expect(after[part]).not.toEqual(before[part]);
    };

    await planThenDeploy(service);
    await changeSource(service);
    await configure(service, 'GREETING', 'hej');
    await planThenDeploy(await service.clone({ depth: 1, detached: true }));
  });

  it.concurrent('with uncommitted changes is refused, previewed, or deployed without a commit', async () => {
    const service = await app({ environment: { soak: 0 } });
    await service.write({ 'service/version': '99\n' });
    expect(await shipJson(service)).toMatchObject({
      exitCode: 1,
      failure: { step: 'preflight', reason: 'UncommittedChanges' },
    });
    expect(await shipJson(service, '--dry-run')).toMatchObject({
      exitCode: 0,
      warnings: [expect.stringContaining('service/version')],
    });
    const result = await shipJson(service, '--allow-dirty');
    expect(result).toMatchObject({
      outcome: 'deployed',
      images: [{ tag: expect.stringMatching(/^\w{12}-dirty-\w+$/) }],
    });
    expect(await service.pushedSubjects()).toEqual(['Start']);
  });

  it.concurrent('steps aside for a newer commit', async () => {
    const service = await app({ environment: { soak: 0 } });
    const older = await service.clone({ depth: 1, detached: true });
    await changeSource(service);
    const { images } = await shipJson(service);
    const env = { GITHUB_REF_NAME: 'main', GITHUB_REF: 'refs/heads/main', GITHUB_REF_TYPE: 'branch' };
    expect(await ship(older, [], { env })).toMatchObject({ exitCode: 0, stdout: expect.stringMatching(/^Superseded/) });
    expect(await kubectl('get', 'deployment/greeter', '--namespace', service.namespace, '--output=yaml')).toContain(
      images[0].digest,
    );
  });
});

withCorpus('the corpus', () =>
  withSimulatedNode('microservices-demo', () => {
    it('deploys with a commit of one line, and is then unchanged, also from a shallow clone', async () => {
      const manifests = readFileSync(join(corpus, 'microservices-demo/release/kubernetes-manifests.yaml'), 'utf8');
      const written = /image: (\S+\/frontend):/.exec(manifests)[1];
      const layers = { base: sandbox.base, copy: { src: '/app' } };
      const image = {
        repository: `${sandbox.registry}/${uniqueName('frontend')}`,
        match: [written],
        build: { layers },
      };
      const test = { namespace: uniqueName('boutique'), manifests: 'all.yaml', soak: 0, git: { push: true } };
      const config = JSON.stringify({ name: 'boutique', images: [image], environments: { test } });
      const shop = await repository({ 'all.yaml': manifests, 'src/main.sh': 'serve\n', 'ship.yaml': config });

      const first = await shipJson(shop);
      expect([first.outcome, first.changes.length]).toEqual(['deployed', 35]);
      expect(await shop.remoteGit('show', '--numstat', '--format=', 'main')).toBe('1\t1\tall.yaml');
      expect(await shop.read('all.yaml')).toContain(
        `${image.repository}:${first.images[0].tag}@${first.images[0].digest}`,
      );

      for (const place of [shop, await shop.clone({ depth: 1 })]) {
        expect(await shipJson(place)).toMatchObject({
          exitCode: 0,
          outcome: 'unchanged',
          release: 1,
          images: first.images,
          changes: [],
        });
      }
      expect(await shop.pushedSubjects()).toHaveLength(2);
    });
  }),
);
