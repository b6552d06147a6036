import { expect, it } from 'vitest';
import { withoutDuplicates } from '../../../src/kubernetes/apply/duplicates.js';
import { ignoredPaths } from '../../../src/kubernetes/apply/kept-values.js';
import { BREAKABLE, breakWith, crd, kubectlWith, run, secret, service, succeed } from '../../support/in-process.js';
import { configMap, deployment, fault, job, release, shipJson } from '../../support/releases.js';
import {
  createNamespace,
  exhaustive,
  kubectl,
  kubectlApply,
  uniqueName,
  withSimulatedNode,
} from '../../support/sandbox.js';

const annotated = (object, annotations) => ({ ...object, metadata: { ...object.metadata, annotations } });
const withSpec = (object, spec) => ({ ...object, spec: { ...object.spec, ...spec } });
const variables = (...pairs) => pairs.map((pair) => ({ name: pair.split('=')[0], value: pair.split('=')[1] }));
const containerOf = ({ spec }) => spec.template.spec.containers[0];
const REPLACE = { 'ship/replace': 'true' };
const has = (text) => expect.arrayContaining([expect.stringContaining(text)]);

it.each([
  [{ env: variables('A=1', 'B=$(A)', 'A=$(A):2', 'C=$(A)') }, { env: variables('B=1', 'A=1:2', 'C=$(A)') }],
  [{ ports: [{ name: 'a', containerPort: 1 }, { containerPort: 1 }] }, { ports: [{ name: 'a', containerPort: 1 }] }],
  [
    {
      ports: [
        { name: 'a', containerPort: 1 },
        { name: 'b', containerPort: 1 },
      ],
    },
    undefined,
  ],
  [{ env: [{ name: 'A', valueFrom: {} }, ...variables('A=$(A)')] }, undefined],
])('of the duplicates in %j, the same pod is made', (written, expected = written) => {
  expect(containerOf(withoutDuplicates(deployment('web', written)).object)).toMatchObject(expected);
});

it('finds the values that the server took and did not store', () => {
  const [wanted, live] = [{ a: [{ b: 2, cpu: 0.5, c: 2 }] }, { a: [{ b: 1, cpu: '500m', c: 1 }] }];
  expect(ignoredPaths(wanted, live, { a: [{ b: 1, cpu: '500m', c: 2 }] })).toEqual(['a[0].b']);
});

withSimulatedNode('what kubectl applied', () => {
  it.concurrent('loses a key of stringData, and comes back with ship undo, though it named a variable twice', async () => {
    const namespace = await createNamespace();
    const before = [
      secret('logins', { kept: 'made-up-1', revoked: 'made-up-2' }),
      deployment('web', { env: variables('A=1', 'A=2') }),
    ];
    await kubectlWith(namespace, before, 'apply');
    const after = [
      secret('logins', { kept: 'made-up-1' }),
      deployment('web', { env: variables('A=3', 'A=4') }),
      configMap('new'),
    ];
    const shop = await release(after, { namespace });
    const state = async () => {
      const [{ data }, web, ...more] = (
        await shop.get('secret/logins', 'deployment/web', 'configmap/new', '--ignore-not-found')
      ).items;
      return [Object.keys(data), containerOf(web).env, more.length];
    };
    expect((await succeed(shop)).warnings).toEqual(has('has the variable A twice'));
    expect(await state()).toEqual([['kept'], variables('A=4'), 1]);
    expect(await shipJson(shop, 'undo', '--dry-run')).toMatchObject({ exitCode: 0, outcome: 'planned' });
    expect(await shipJson(shop, 'undo')).toMatchObject({ exitCode: 0, outcome: 'done' });
    expect(await state()).toEqual([['kept', 'revoked'], variables('A=2'), 0]);
    expect((await shipJson(shop, 'undo')).failure.reason).toBe('NothingToUndo');
  });
});

withSimulatedNode('nothing needed is lost', () => {
  it.concurrent('a value that a controller filled in stays', async () => {
    const shop = await release([secret('tls', { cert: '', note: 'one' })]);
    await succeed(shop);
    await kubectl(
      'patch',
      'secret/tls',
      '-n',
      shop.namespace,
      '--field-manager=issuer',
      '-p',
      '{"data":{"cert":"cmVhbA=="}}',
    );
    expect((await succeed(shop)).outcome).toBe('unchanged');
    await shop.change([secret('tls', { cert: '', note: 'two' })]);
    await succeed(shop);
    expect((await shop.get('secret/tls')).data).toEqual({ cert: 'cmVhbA==', note: btoa('two') });
  });

  it.concurrent('configuration stays while a Job uses it, and goes with a later run', async () => {
    const shop = await release([configMap('old')]);
    await succeed(shop);
    const running = job('report', { ...fault('never-ready'), envFrom: [{ configMapRef: { name: 'old' } }] });
    await kubectlWith(shop.namespace, [running], 'create');
    await shop.change([configMap('new')]);
    expect((await succeed(shop)).warnings).toEqual(has('ConfigMap/old is no longer part of the release, and stays'));
    expect((await succeed(shop)).outcome).toBe('unchanged');
    await kubectl('delete', 'job/report', '-n', shop.namespace, '--cascade=foreground');
    expect((await succeed(shop)).changes).toMatchObject([{ action: 'delete', name: 'old' }]);
  });

  it.concurrent.for([{ tier: 'web' }, { colour: 'blue' }])(
    'a Service gets the selector %j only if new pods are ready',
    async (labels) => {
      const objects = (more, container?) => {
        const web = deployment('web', container);
        Object.assign(web.spec.template.metadata.labels, { colour: 'red' }, more);
        return [web, withSpec(service('web'), { selector: web.spec.template.metadata.labels })];
      };
      const shop = await release(objects({}), { restarts: 1 });
      await succeed(shop);
      const version = async () => (await shop.get('service/web')).metadata.resourceVersion;
      const before = await version();
      await shop.change(objects(labels, fault('crash')));
      expect([(await run(shop)).outcome, await version()]).toEqual(['undone', before]);
      await shop.change(objects(labels));
      await succeed(shop);
      expect((await shop.get('service/web')).spec.selector).toMatchObject(labels);
    },
  );

  it.concurrent('destroy leaves a namespace that holds data of others, unless asked', async () => {
    const shop = await release([configMap('own')]);
    await succeed(shop);
    await kubectlWith(shop.namespace, [secret('backup', { key: 'made-up' })], 'create');
    const plans = await Promise.all(
      [[], ['--delete-data']].map((flags) => shipJson(shop, 'destroy', '--dry-run', ...flags)),
    );
    expect(plans.map(({ left }) => left)).toMatchObject([
      [{ kind: 'Namespace', reason: expect.stringContaining('Secret/backup') }],
      [],
    ]);
  });
});

withSimulatedNode('a field that cannot change', () => {
  const frozen = (colour) => ({ ...configMap('frozen', { colour }), immutable: true });
  const headless = withSpec(service('db'), { clusterIP: 'None' });

  it.concurrent('is refused or named; with ship/replace the object is made again, in an undo too', async () => {
    const shop = await release([frozen('red'), headless], BREAKABLE);
    const state = async () => {
      const [{ data }, { spec }] = (await shop.get('configmap/frozen', 'service/db')).items;
      return [data.colour, spec.clusterIP === 'None'];
    };
    await succeed(shop);
    await shop.change([frozen('blue'), headless]);
    expect((await run(shop)).outcome).toBe('failed');
    await shop.change([frozen('red'), service('db')]);
    expect((await succeed(shop, { dryRun: true })).diff).toContain('stays headless');
    await breakWith(
      shop,
      [frozen('blue'), service('db')].map((object) => annotated(object, REPLACE)),
    );
    expect([(await run(shop)).outcome, await state()]).toEqual(['undone', ['red', true]]);
    await shop.publish('Fix it', { broken: null });
    await succeed(shop);
    expect(await state()).toEqual(['blue', false]);
  });

  it.concurrent('does not keep ship undo from restoring the rest', async () => {
    const objects = (colour, serviceName) => [
      configMap('settings', { colour }),
      { ...withSpec(deployment('db'), { serviceName, replicas: 0 }), kind: 'StatefulSet' },
    ];
    const shop = await release(objects('red', 'a'));
    await succeed(shop);
    await kubectl('delete', 'statefulset/db', '-n', shop.namespace);
    await shop.change(objects('blue', 'b'));
    await succeed(shop);
    expect(await shipJson(shop, 'undo')).toMatchObject({ exitCode: 0, warnings: has('keeps its spec.serviceName') });
    expect((await shop.get('configmap/settings')).data.colour).toBe('red');
  });

  it.concurrent('names the old Service that holds the address of a renamed one', async () => {
    const shop = await release([service('old')]);
    await succeed(shop);
    await shop.change([withSpec(service('new'), { clusterIP: (await shop.get('service/old')).spec.clusterIP })]);
    expect((await run(shop)).failure.message).toContain('which Service/old holds');
  });

  it.concurrent.runIf(exhaustive)(
    'a custom resource moves to a version with a new default',
    async ({ onTestFinished }) => {
      const [group, size] = [`${uniqueName('move')}.example`, { type: 'integer' }];
      const definition = crd('Widget', group, { size, access: { type: 'string', default: 'deny' } }, ['v2']);
      definition.spec.versions.push({ ...crd('Widget', group, { size }).spec.versions[0], storage: false });
      await kubectlApply([definition]);
      onTestFinished(async () => void (await kubectl('delete', 'crd', definition.metadata.name, '--wait=false')));
      await expect.poll(() => kubectl('get', definition.metadata.name).catch(() => {})).toBeDefined();
      const widget = (version, size) => [
        { apiVersion: `${group}/${version}`, kind: 'Widget', metadata: { name: 'one' }, spec: { size } },
      ];
      const shop = await release(widget('v1', 1), {
        health: [{ kind: 'Widget', ready: { path: 'kind', equals: 'Widget' } }],
      });
      await succeed(shop);
      for (const next of [widget('v2', 1), widget('v2', 2)]) await shop.change(next).then(() => succeed(shop));
      expect((await shop.get(definition.metadata.name, 'one')).spec).toEqual({ size: 2, access: 'deny' });
    },
  );
});
