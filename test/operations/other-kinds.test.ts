import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { crd, run } from '../support/in-process.js';
import { release, shipJson, yamlOf } from '../support/releases.js';
import { kubectl, kubectlApply, scratch, uniqueName, withCluster } from '../support/sandbox.js';

const has = (text) => expect.stringContaining(text);
const store = (group, more = {}) => ({ apiVersion: `${group}/v1`, kind: 'Store', metadata: { name: 'main' }, ...more });

async function installed(onTestFinished, change = (_definition) => {}) {
  const group = `${uniqueName('kinds')}.example.com`;
  const definition = crd('Store', group);
  change(definition);
  await kubectlApply([definition]);
  onTestFinished(async () => {
    await kubectl('delete', 'crd', `stores.${group}`, `streams.${group}`, '--ignore-not-found', '--wait=false');
  });
  await expect.poll(() => kubectl('get', `stores.${group}`).then(() => true), { timeout: 30_000 }).toBe(true);
  return group;
}

withCluster("other projects' kinds", () => {
  test.concurrent('unchecked: fail undoes a release that ship cannot judge', async ({ onTestFinished }) => {
    const repo = await release([store(await installed(onTestFinished))], { unchecked: 'fail', deadline: '8s' });
    expect(await run(repo)).toMatchObject({
      outcome: 'undone',
      failure: { reason: 'Unchecked', object: 'Store/main' },
    });
  });

  test.concurrent('a status that the CRD has a column for is waited for', async ({ onTestFinished }) => {
    const group = await installed(onTestFinished, ({ spec }) => {
      spec.versions[0].additionalPrinterColumns = [{ name: 'Phase', type: 'string', jsonPath: '.status.phase' }];
    });
    const result = await run(await release([store(group)], { deadline: '4s' }));
    expect(result).toMatchObject({ outcome: 'undone', failure: { message: has('no status.phase yet') } });
  });

  test.concurrent('a CRD whose name is taken fails with the cause, and passes once renamed', async ({
    onTestFinished,
  }) => {
    const named = (definition, name) => {
      definition.spec.names.shortNames = [name];
      return definition;
    };
    const short = uniqueName('st');
    const group = await installed(onTestFinished, (definition) => named(definition, short));
    const repo = await release([named(crd('Stream', group), short)]);
    expect((await run(repo)).failure).toMatchObject({ reason: 'ShortNamesConflict', message: has(short) });
    await repo.change([named(crd('Stream', group), `${short}x`)]);
    expect(await run(repo)).toMatchObject({ outcome: 'deployed' });
  });
});

test('diagnose --file judges saved objects, by the rules of ship.yaml where there is one', async () => {
  const place = { dir: scratch() };
  const write = (name, ...documents) => writeFileSync(join(place.dir, name), yamlOf(documents));
  const diagnose = (environment) => {
    if (environment) write('ship.yaml', { name: 'shop', environments: { test: { manifests: '.', ...environment } } });
    return shipJson(place, 'diagnose', '--file', 'saved.yaml');
  };
  const rule = (path) => ({ health: [{ kind: 'Store', ready: { path, equals: 'red' } }] });
  write('saved.yaml', {
    apiVersion: 'v1',
    kind: 'List',
    items: [store('example.com', { status: { tints: ['red'] } })],
  });

  expect(await diagnose(undefined)).toMatchObject({
    exitCode: 0,
    verdicts: [{ object: 'Store/main', state: 'unchecked' }],
  });
  expect(await diagnose({ unchecked: 'fail' })).toMatchObject({ exitCode: 1, verdicts: [{ state: 'unchecked' }] });
  expect(await diagnose(rule('{.status.tints[0]}'))).toMatchObject({ exitCode: 0, verdicts: [{ state: 'ready' }] });
  expect(await diagnose(rule('status.tints[0'))).toMatchObject({
    exitCode: 2,
    failure: { remedy: has('as for kubectl') },
  });
});
