import { randomBytes } from 'node:crypto';
import { copyFileSync, readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { formatMessage } from '../../src/git/message.js';
import { diffIdOf, packLayer } from '../../src/image/build/pack.js';
import { referenceOf } from '../../src/image/image.js';
import { scanLayer } from '../../src/image/sbom/scan-layer.js';
import { build } from '../../src/tasks/build.js';
import { sbom } from '../../src/tasks/sbom.js';
import { scratch, withProgram } from '../support/sandbox.js';
import { client, failing, inspect, layered, pushImage, runTasks } from './fixture.js';

vi.mock('../../src/image/build/pack.js', { spy: true });
vi.mock('../../src/image/sbom/scan-layer.js', { spy: true });

const newMachine = () => vi.stubEnv('XDG_CACHE_HOME', scratch());
const pathsIn = async (image, layer) => Object.keys((await inspect(image, layer)).entries);

beforeEach(() => void newMachine());
afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

describe('what is copied', () => {
  test('follows ignore patterns as Git does', async () => {
    const ignore = ['*.map', '!keep.map', 'test/', '/app/.env', 'app/docs/**/*.md'];
    const paths =
      'a.map lib/b.map lib/keep.map test/x lib/test .env lib/.env docs/a.md docs/deep/b.md docs/c.txt'.split(' ');
    const { repo } = await layered({ ignore }, Object.fromEntries(paths.map((path) => [`app/${path}`, path])));
    const { image } = await runTasks(repo, [build]);
    await repo.write({ '.gitignore': ignore.join('\n') });
    const ignored = await repo.git('ls-files', '--cached', '--ignored', '--exclude-standard', 'app');
    const kept = (await repo.git('ls-files', 'app')).split('\n').filter((path) => !ignored.split('\n').includes(path));
    expect(kept).toHaveLength(5);
    expect((await pathsIn(image)).filter((path) => !path.endsWith('/'))).toEqual(kept);
  });

  test('has its dependencies in a layer below, and their loss is noticed', async () => {
    const files = {
      'app/node_modules/a/node_modules/b': 'b',
      'app/lib/node_modules/c': 'c',
      '.gitignore': 'node_modules',
    };
    const { repo } = await layered({}, { ...files, 'app/lib/own': '' });
    const { image } = await runTasks(repo, [build]);
    expect(await pathsIn(image, 1)).toEqual(['app/lib/', 'app/lib/own', 'app/main.js']);
    expect((await pathsIn(image, 0)).filter((path) => !path.endsWith('/'))).toEqual([
      'app/lib/node_modules/c',
      'app/node_modules/a/node_modules/b',
    ]);
    await repo.git('clean', '-dfx');
    await expect(runTasks(repo, [build])).rejects.toMatchObject(failing('TagHoldsOtherFiles'));
  });

  test.each(['.', 'app'])('from %s leaves out the manifests among it, so a bump changes nothing', async (source) => {
    const environments = { live: { manifests: '.' } };
    const manifests = (tag) => ({
      'app/k8s.yaml': `\uFEFFapiVersion: v1\r\nkind: Pod\r\nimage: ${tag}`,
      'app/k8s.json': `{"apiVersion":"v1","kind":"Pod","image":"${tag}"}`,
      'app/kustomization.yaml': `images: ${tag}`,
    });
    const { repo } = await layered(
      { copy: { [source]: '/' } },
      { ...manifests(1), 'app/settings.yaml': 'kind: mine' },
      { environments },
    );
    const { image } = await runTasks(repo, [build]);
    expect(await pathsIn(image)).toContainEqual(expect.stringMatching(/settings\.yaml$/));
    const bump = {
      release: 'shop',
      environment: 'live',
      source: await repo.head(),
      images: { app: referenceOf(image) },
    };
    await repo.commit(formatMessage(bump, { skipCi: true }), manifests(2));
    expect((await runTasks(repo, [build])).image).toEqual(image);
  });
});

withProgram('crane')('several platforms', () => {
  test('give an index of images, each with its own base and files', async () => {
    const platforms = ['linux/amd64', 'linux/arm64'];
    const copy = { app: '/app', 'bin/{arch}': '/bin/run' };
    const { repo, registry } = await layered(({ host }) => ({ base: `${host}/base:1`, platforms, copy }), {
      'bin/amd64': 'x',
      'bin/arm64': 'a',
    });
    const offer = async (...offered) => {
      const push = async (platform) => ({
        ...(await pushImage(`${registry.inner}/base`, undefined, [platform], platform)),
        platform,
      });
      await client(`${registry.inner}/base`).putManifest({ manifests: await Promise.all(offered.map(push)) }, '1', {});
    };
    const amd64 = { os: 'linux', architecture: 'amd64' };
    await offer(amd64);
    await expect(runTasks(repo, [build])).rejects.toThrow('has nothing for linux/arm64');
    const arm64 = { os: 'linux', architecture: 'arm64', variant: 'v8' };
    await offer(arm64, amd64);
    const { image } = await runTasks(repo, [build]);
    const { manifests } = (await client(image.repository).manifest(image.digest, {})).content;
    expect(manifests.map(({ platform }) => platform)).toEqual([amd64, arm64]);
    const second = { ...image, digest: manifests[1].digest };
    expect((await inspect(second, 0)).entries.architecture.text).toBe('arm64');
    expect((await inspect(second)).entries['bin/run'].text).toBe('a');
    expect((await execa('crane', ['validate', '--remote', referenceOf(image)])).stdout).toMatch(/^PASS/);
    expect((await runTasks(repo, [build])).planned.build.skip).toContain('exists');
  });
});

describe('a layer that has not changed', () => {
  const manifest = (name, version) => JSON.stringify({ name, version });
  const DEPENDENCY = 'app/node_modules/a/package.json';

  async function built() {
    const large = () => randomBytes(300_000);
    const files = { [DEPENDENCY]: manifest('a', '1.0.0'), 'app/node_modules/a/data': large() };
    const made = await layered(({ host }) => ({ base: `${host}/base:1` }), files, { sbom: { file: '../sbom.json' } });
    await pushImage(`${made.registry.inner}/base`, '1', [{ 'b/package.json': manifest('b', '1.0.0'), data: large() }]);
    // Files that are seconds old are never taken on trust.
    const now = Date.now;
    vi.spyOn(Date, 'now').mockImplementation(() => now() + 10_000);
    let edits = 0;
    const edit = () => made.repo.publish('Edit', { 'app/main.js': `edit ${++edits}` });
    return { ...made, edit, first: await work(made.repo) };
  }

  /** Builds and scans, and counts the layers that were read for each purpose. */
  async function work(repo, options = {}) {
    for (const spy of [diffIdOf, packLayer, scanLayer]) spy.mockClear();
    const run = await runTasks(repo, [build, sbom], options);
    const [hashed, packed, scanned] = [diffIdOf, packLayer, scanLayer].map((spy) => spy.mock.calls.length);
    const listed = options.dry ? [] : JSON.parse(await repo.read('../sbom.json')).components;
    return {
      ...run,
      counts: { hashed, packed, scanned },
      packages: listed.map(({ name, version }) => `${name}@${version}`),
    };
  }

  const cacheFiles = () => {
    const folder = join(process.env.XDG_CACHE_HOME, 'ship/layers');
    return readdirSync(folder).map((name) => join(folder, name));
  };

  test('is not read again on this machine, nor packed or scanned on a new one', async () => {
    const { repo, edit, first } = await built();
    expect(first).toMatchObject({ counts: { packed: 2, scanned: 3 }, packages: ['a@1.0.0', 'b@1.0.0'] });
    expect(first.progress).toContainEqual(expect.stringMatching(/^pushing \d\.\d of 0\.3 MB$/));
    await edit();
    expect(await work(repo)).toMatchObject({ counts: { hashed: 0, packed: 1, scanned: 1 }, packages: first.packages });

    for (const _ of ['after a warm run', 'after a cold one']) {
      await edit();
      await edit();
      newMachine();
      const runner = await repo.clone({ depth: 1, detached: true });
      expect(await work(runner)).toMatchObject({ counts: { packed: 1, scanned: 1 }, packages: first.packages });
    }
    newMachine();
    await work(repo, { dry: true });
    expect(readdirSync(process.env.XDG_CACHE_HOME)).toEqual([]);
  });

  test('is told from one whose file kept its size and its time', async () => {
    const { repo, edit } = await built();
    utimesSync(repo.path(DEPENDENCY), 5, 5);
    await edit();
    await work(repo);
    writeFileSync(repo.path(DEPENDENCY), manifest('a', '2.0.0'));
    utimesSync(repo.path(DEPENDENCY), 5, 5);
    await edit();
    expect((await work(repo)).packages).toEqual(['a@2.0.0', 'b@1.0.0']);
  });

  test('is pushed again where the registry has lost it', async () => {
    const { repo, edit, first, registry } = await built();
    const lost = (await inspect(first.image)).manifest.layers[1].digest;
    registry.intercept = ({ method, url }, response) =>
      method === 'HEAD' && url.endsWith(lost) && response.writeHead(404).end();
    await edit();
    registry.requests.length = 0;
    await work(repo);
    expect(registry.writes().filter((line) => line.includes(lost.slice(7)))).toHaveLength(1);
  });

  test('is right whatever became of the cache', async () => {
    const { repo, edit, first } = await built();
    const lower = async ({ image }) => (await inspect(image)).manifest.layers.slice(0, 2);
    const damages = [
      (file) => writeFileSync(file, readFileSync(file).subarray(0, statSync(file).size - 9)),
      (file) =>
        writeFileSync(
          file,
          readFileSync(file, 'utf8').replace(/(?<=sha256:)./, (digit) => (digit === '0' ? '1' : '0')),
        ),
      (file, at, all) => at > 0 && copyFileSync(all[at - 1], file),
      (file) => vi.stubEnv('XDG_CACHE_HOME', file),
    ];
    for (const damage of damages) {
      expect(cacheFiles().length).toBeGreaterThanOrEqual(4);
      cacheFiles().forEach(damage);
      await edit();
      const again = await work(repo);
      expect([again.packages, await lower(again)]).toEqual([first.packages, await lower(first)]);
    }
  });
});
