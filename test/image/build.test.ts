import { chmodSync, mkdirSync, symlinkSync, utimesSync } from 'node:fs';
import { execa } from 'execa';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { loadProject } from '../../src/config/load.js';
import { checkImageAccess } from '../../src/image/access.js';
import { webAddress } from '../../src/image/build/job.js';
import { referenceOf } from '../../src/image/image.js';
import { inputsOf, tagOf } from '../../src/image/inputs.js';
import { DOCKER, OCI } from '../../src/image/registry/formats.js';
import { openRegistries } from '../../src/image/registry/repository.js';
import { build } from '../../src/tasks/build.js';
import { findImages } from '../../src/tasks/find-images.js';
import { rollout } from '../../src/tasks/rollout.js';
import { withProgram } from '../support/sandbox.js';
import { checkout, client, failing, inspect, layered, pushImage, runTasks, watchedRegistry } from './fixture.js';

afterEach(() => vi.unstubAllEnvs());

describe('the tag', () => {
  const sha = '0123456789abcdef0123456789abcdef01234567';
  test.each([
    ['{sha}', {}, undefined, /^0123456789ab$/],
    ['api-{sha}', { A: '1' }, undefined, /^api-0123456789ab-[0-9a-f]{8}$/],
    ['{sha}', {}, 'fedcba9876543210', /^0123456789ab-dirty-fedcba98$/],
  ])('%s with %j and changes %s', (tag, buildVariables, dirty, expected) => {
    expect(tagOf({ name: 'a', tag, buildVariables }, sha, dirty)).toMatch(expected);
  });

  test('follows the values of variables, not their order', () => {
    const of = (buildVariables) => tagOf({ name: 'a', tag: '{sha}', buildVariables }, sha);
    expect(of({ A: '1', B: '2' })).toBe(of({ B: '2', A: '1' }));
    expect(of({ A: '1', B: '2' })).not.toBe(of({ A: '1', B: '3' }));
    expect(() => tagOf({ name: 'a', tag: `${'x'.repeat(110)}{sha}`, buildVariables: {} }, sha, sha)).toThrow(
      'no registry',
    );
  });

  test('counts ship.yaml and the Dockerfile, and no manifest folder but one that holds the code', () => {
    const project = { dir: '/r/svc', file: '/r/svc/ship.yaml', manifestPaths: ['/r/svc/deploy', '/r/svc'] };
    expect(
      inputsOf(project, { build: { builder: 'dockerfile', dockerfile: 'deploy/Dockerfile', context: '.' } }, '/r'),
    ).toEqual({
      include: ['/r'],
      exclude: ['/r/svc/deploy'],
      always: ['/r/svc/ship.yaml', '/r/svc/deploy/Dockerfile'],
    });
  });
});

describe('the layers builder', () => {
  test('plans without writing, builds once, and reuses the image after a change to the manifests', async () => {
    const { registry, repo } = await layered(
      { copy: { '.': '/app' } },
      { 'cosign.key': 'k' },
      { sign: { key: 'cosign.key' } },
    );
    const tag = (await repo.head()).slice(0, 12);
    const dry = await runTasks(repo, [build], { dry: true });
    expect(dry.image).toEqual({ name: 'app', repository: `${registry.host}/app`, tag });
    await expect(runTasks(repo, [findImages])).rejects.toMatchObject(failing('ImageNotBuilt'));
    expect(registry.writes()).toEqual([]);

    const { image } = await runTasks(repo, [build]);
    expect(Object.keys((await inspect(image)).entries)).toEqual(['app/app/', 'app/app/main.js', 'app/ship.yaml']);

    await repo.publish('Scale', { 'deploy/app.yaml': 'kind: B\n' });
    registry.requests.length = 0;
    const again = await runTasks(await repo.clone({ depth: 1, detached: true }), [build, findImages]);
    expect(again.planned.build).toMatchObject({
      skip: `${image.repository}:${tag} exists`,
      predicted: { images: [image] },
    });
    expect(again.image).toEqual(image);
    expect(registry.writes()).toEqual([]);
  });

  test('gives one digest whatever the times and the umask, and keeps links, long names and the executable bit', async () => {
    const long = `app/${'é'.repeat(70)}/${'n'.repeat(120)}`;
    const big = 'x'.repeat(256 * 1024);
    const files = { [long]: 'long', 'app/run': '#!', 'app/empty': '', 'app/big': big };
    const { registry, repo } = await layered({}, files);
    chmodSync(repo.path('app/run'), 0o700);
    symlinkSync(`../${'t'.repeat(120)}`, repo.path('app/link'));
    await repo.commit('Link');
    const { image } = await runTasks(repo, [build]);
    expect((await inspect(image)).entries).toMatchObject({
      [long]: { text: 'long', mode: 0o644 },
      'app/run': { mode: 0o755 },
      'app/empty': { text: '' },
      'app/big': { text: big },
      'app/link': { linkpath: `../${'t'.repeat(120)}` },
    });
    await fetch(`http://${registry.inner}/v2/app/manifests/${image.digest}`, { method: 'DELETE' });
    chmodSync(repo.path('app/main.js'), 0o600);
    utimesSync(repo.path('app/main.js'), 5, 5);
    const again = await runTasks(repo, [build]);
    expect([again.planned.build.skip, again.image]).toEqual([undefined, image]);
  });

  test('refuses a tag that holds other files, and gives uncommitted changes their own', async () => {
    const { registry, repo } = await layered({}, { '.gitignore': 'built.js' });
    const { image } = await runTasks(repo, [build]);
    await repo.write({ 'app/built.js': 'new' });
    registry.requests.length = 0;
    await expect(runTasks(repo, [build])).rejects.toMatchObject(failing('TagHoldsOtherFiles'));
    expect(registry.writes()).toEqual([]);
    await repo.write({ 'app/main.js': 'two' });
    expect((await runTasks(repo, [build])).image.tag).toMatch(new RegExp(`^${image.tag}-dirty-[0-9a-f]{8}$`));
  });

  test('leaves a tag that another run pushed meanwhile', async () => {
    const { registry, repo } = await layered();
    const tag = (await repo.head()).slice(0, 12);
    const theirs = await pushImage(`${registry.inner}/app`, tag, [{ other: 'files' }]);
    let unseen = 1;
    registry.intercept = ({ url }, response) => url.endsWith(tag) && unseen-- > 0 && response.writeHead(404).end();
    await expect(runTasks(repo, [build])).rejects.toMatchObject(failing('TagHoldsOtherFiles'));
    expect((await client(`${registry.inner}/app`).manifest(tag, {})).descriptor).toEqual(theirs);
  });

  test("takes its platform from the base's index, mounts its layers and extends its settings", async () => {
    const { registry, repo } = await layered(({ host }) => ({
      base: `${host}/base:1`,
      entrypoint: ['node'],
      env: { TZ: 'UTC' },
    }));
    await repo.git('remote', 'set-url', 'origin', 'git@git.test:shop/api.git');
    const config = { Env: ['PATH=/bin', 'TZ=CET'], Cmd: ['sh'], User: 'node' };
    const manifests = [];
    for (const architecture of ['arm64', 'amd64']) {
      const pushed = await pushImage(
        `${registry.inner}/base`,
        undefined,
        [{ architecture }],
        { architecture, config },
        DOCKER.layer,
      );
      manifests.push({ ...pushed, platform: { os: 'linux', architecture } });
    }
    await client(`${registry.inner}/base`).putManifest({ manifests }, '1', {});
    const { image } = await runTasks(repo, [build]);
    const transfers = [...registry.requests];
    const { manifest, settings } = await inspect(image);
    expect(transfers.filter((line) => line.includes(manifest.layers[0].digest.slice(7)))).toEqual([
      expect.stringMatching(/^HEAD /),
      expect.stringMatching(/^POST .*mount=/),
    ]);
    expect(manifest.layers.map(({ mediaType }) => mediaType)).toEqual([OCI.layer, OCI.layer]);
    expect(settings.architecture).toBe('amd64');
    expect(settings.config).toEqual({
      Env: ['PATH=/bin', 'TZ=UTC'],
      Entrypoint: ['node'],
      User: 'node',
      Labels: {
        'org.opencontainers.image.revision': await repo.head(),
        'org.opencontainers.image.source': 'https://git.test/shop/api',
      },
    });
  });
});

withProgram('crane')('an image on a base from another registry', () => {
  test('is valid to crane', async () => {
    const other = await watchedRegistry();
    await pushImage(`${other.host}/base`, '1', [{ a: 'a' }]);
    const { repo } = await layered({ base: `${other.host}/base:1`, copy: { app: '/app', 'app/main.js': '/bin/' } });
    const { image } = await runTasks(repo, [build]);
    expect((await execa('crane', ['validate', '--remote', referenceOf(image)])).stdout).toMatch(/^PASS/);
    expect(Object.keys((await inspect(image)).entries)).toEqual(['bin/main.js']);
  });
});

describe('other ways to an image', () => {
  test('--image is resolved and not built', async () => {
    const { registry, repo } = await layered({ copy: { missing: '/app' } });
    const repository = `${registry.host}/other`;
    const { digest } = await pushImage(`${registry.inner}/other`, '7', [{ a: 'a' }]);
    const given = (app) => runTasks(repo, [build], { images: { app } });
    expect((await given(`${repository}:7`)).image).toEqual({ name: 'app', repository, tag: '7', digest });
    expect((await given(`${repository}@${digest}`)).image).toEqual({ name: 'app', repository, digest });
    await expect(given(`${repository}:8`)).rejects.toMatchObject(failing('ImageNotFound'));
    expect(registry.writes()).toEqual([]);
  });

  test('commands run side by side, never in a dry run, and must push', async () => {
    const registry = await watchedRegistry();
    const { digest } = await pushImage(`${registry.host}/app`, 'made', [{ a: 'a' }]);
    const script = `import fs from 'node:fs';
      const [mine, other] = process.argv.slice(2);
      fs.writeFileSync(mine + '.ran', process.env.SHIP_IMAGE);
      while (!fs.existsSync(other + '.ran')) await new Promise((done) => setTimeout(done, 10));
      const at = 'http://${registry.host}/v2/app/manifests/';
      if (!process.env.FORGET) await fetch(at + process.env.SHIP_TAG,
        { method: 'PUT', headers: { 'content-type': '${OCI.manifest}' }, body: await (await fetch(at + 'made')).text() });`;
    const images = ['ab', 'ba'].map(([name, other]) => ({
      name,
      repository: `${registry.host}/app`,
      tag: `${name}-{sha}`,
      build: { command: [process.execPath, 'make.mjs', name, other] },
    }));
    const repo = await checkout({ images }, { 'make.mjs': script });
    await runTasks(repo, [build], { dry: true });
    expect(await repo.git('status', '--short')).toBe('');
    vi.stubEnv('FORGET', '1');
    await expect(runTasks(repo, [build])).rejects.toMatchObject(failing('ImageNotPushed'));
    vi.stubEnv('FORGET', '');
    const { values } = await runTasks(repo, [build]);
    expect(values.images.map((image) => image.digest)).toEqual([digest, digest]);
    expect(await repo.read('b.ran')).toBe(`${registry.host}/app:${values.images[1].tag}`);
  });

  test('a project without images skips the step', async () => {
    const { planned } = await runTasks(await checkout({}), [build]);
    expect(planned.build).toMatchObject({ skip: 'ship.yaml names no images', predicted: { images: [] } });
  });
});

describe('aliases', () => {
  test.each([build, findImages])('move when the release of $name is final, and once', async (task) => {
    const { registry, repo } = await layered({}, {}, {}, { aliases: ['latest', 'in-{env}'] });
    const dry = await runTasks(repo, [build], { dry: true, steps: [build, rollout] });
    expect(dry.planned.build.details).toContain(`would move ${registry.host}/app:in-live`);
    await runTasks(repo, [build]);
    registry.requests.length = 0;
    const { finish, image } = await runTasks(repo, [task]);
    expect(registry.writes()).toEqual([]);
    await finish();
    await (await runTasks(repo, [task])).finish();
    expect(registry.writes().sort()).toEqual(['PUT /v2/app/manifests/in-live', 'PUT /v2/app/manifests/latest']);
    expect((await client(image.repository).manifest('in-live', {})).descriptor.digest).toBe(image.digest);
  });

  test("are not set in another's repository", async () => {
    const { registry, repo } = await layered({}, {}, {}, { aliases: 'latest' });
    await pushImage(`${registry.inner}/theirs`, '1', [{ a: 'a' }]);
    const { finish, warnings } = await runTasks(repo, [build], { images: { app: `${registry.host}/theirs:1` } });
    await finish();
    expect([warnings, registry.writes()]).toEqual([[expect.stringContaining('stay where they are')], []]);
  });
});

test.each([
  [{ aliases: 'latest' }, {}, 'r.test/app:latest is given twice'],
  [{}, { sbom: { file: 'sbom.json' } }, 'SBOMs of all images'],
])('two images with %j %j are refused before any request', async (shared, settings, message) => {
  const images = ['a', 'b'].map((name) => ({ name, repository: 'r.test/app', tag: `${name}-{sha}`, ...shared }));
  const project = await loadProject({ config: (await checkout({ images, ...settings })).path('ship.yaml') });
  await expect(checkImageAccess(project, undefined, { images: {}, push: false })).rejects.toThrow(message);
});

test.each([
  ['git@Git.test:shop/api.git', 'https://git.test/shop/api'],
  ['ssh://git@git.test:2222/shop/api.git/', 'https://git.test/shop/api'],
  ['https://me:secret@git.test/shop/api?token=secret', 'https://git.test/shop/api'],
  ['http://git.test:3000/shop/api.git', 'http://git.test:3000/shop/api'],
  ['file://host/srv/api.git', undefined],
  ['../api.git', undefined],
  ['C:\\git\\api', undefined],
  [undefined, undefined],
])('the source label of %s is %s', (remote, expected) => expect(webAddress(remote)).toBe(expected));

test('access checks find a missing source, key or registry without a write', async () => {
  const { registry, repo } = await layered({ copy: { dist: '/app' } }, {}, { sign: { key: 'cosign.key' } });
  const project = await loadProject({ config: repo.path('ship.yaml') });
  const check = (options) =>
    checkImageAccess(project, openRegistries({ insecure: [] }).readOnly(), { images: {}, ...options });
  await check({ push: false });
  await expect(check({ push: true })).rejects.toMatchObject(failing('BuildSourceMissing'));
  mkdirSync(repo.path('dist'));
  await check({ push: true, sign: false });
  await expect(check({ push: false, sign: true })).rejects.toMatchObject(failing('SecretMissing'));
  registry.intercept = (_, response) => response.writeHead(404).end('<html>');
  await expect(check({ push: false })).rejects.toMatchObject(failing('BadRegistry'));
  expect(registry.writes()).toEqual([]);
});
