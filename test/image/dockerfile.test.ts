import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { pulledImages } from '../../src/image/build/context.js';
import { engineCommands, findEngine } from '../../src/image/build/engine.js';
import { build } from '../../src/tasks/build.js';
import { sbom } from '../../src/tasks/sbom.js';
import { scratch, withProgram } from '../support/sandbox.js';
import { checkout, client, failing, inspect, pushImage, runTasks, watchedRegistry } from './fixture.js';

afterEach(() => vi.unstubAllEnvs());

test('the first program that works is chosen, and each failure is shown where none does', async () => {
  const dir = scratch();
  const install = (name, body) => writeFileSync(join(dir, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  vi.stubEnv('PATH', dir);
  install('docker', 'echo no daemon >&2; exit 1');
  const logs = ['docker exited with code 1: no daemon', 'podman was not found', 'buildah was not found'];
  await expect(findEngine(undefined, {})).rejects.toMatchObject(failing('NoBuilder', { logs }));
  install('buildah', 'exit 0');
  expect(await findEngine(undefined, {})).toBe('buildah');
  await expect(findEngine('docker', {})).rejects.toMatchObject(failing('NoBuilder'));
});

describe('a stand-in for docker', () => {
  async function attempt(hasBuildx, settings, untracked = {}) {
    const dir = scratch();
    const script = `#!/bin/sh
case "$1 $2" in
  "version "*) ;;
  "buildx version") exit ${hasBuildx ? 0 : 1} ;;
  *) echo "$@" >${dir}/args; for a; do case $a in --file=*) cat "\${a#*=}.dockerignore" ;; esac; done; exit 1 ;;
esac`;
    writeFileSync(join(dir, 'docker'), script, { mode: 0o755 });
    writeFileSync(join(dir, 'args'), '');
    vi.stubEnv('PATH', `${dir}:${process.env.PATH}`);
    const images = [{ repository: `${(await watchedRegistry()).host}/app`, build: { program: 'docker', ...settings } }];
    const repo = await checkout({ images }, { Dockerfile: 'FROM scratch\nCOPY . /', '.dockerignore': '.git' });
    await repo.write(untracked);
    const { failure } = await runTasks(repo, [build]).catch((error) => error);
    return { ...failure, args: readFileSync(join(dir, 'args'), 'utf8') };
  }

  test.each([
    [true, '', { cacheTo: 'r.test/c' }, /^buildx build .*--load .*--cache-to/],
    [false, '', { cacheTo: 'r.test/c' }, /^build (?!.*--(load|cache))/],
    [true, '0', {}, /^build (?!.*--load)/],
  ])('with buildx %s and DOCKER_BUILDKIT=%s is run for %j', async (hasBuildx, buildkit, settings, expected) => {
    vi.stubEnv('DOCKER_BUILDKIT', buildkit);
    expect((await attempt(hasBuildx, settings)).args).toMatch(expected);
  });

  test('without buildx is not asked for several platforms', async () => {
    const platforms = ['linux/amd64', 'linux/arm64'];
    expect(await attempt(false, { platforms })).toMatchObject({ reason: 'NoBuilder', args: '' });
  });

  test("is told to ignore a login's file", async () => {
    const { logs } = await attempt(true, {}, { 'gha-creds-1a.json': '{}' });
    expect(logs).toEqual(['.git', 'gha-creds-1a.json']);
  });
});

describe('commands', () => {
  const job = (dockerfile, reference, settings = {}) => ({
    project: { dir: '/p', insecureRegistries: ['lab.test'] },
    build: {
      dockerfile: 'Dockerfile',
      context: '.',
      args: { MODE: 'fast', URL: 'x/t0ken' },
      secrets: {},
      platforms: [],
      cacheFrom: [],
      cacheTo: [],
      ...settings,
    },
    variables: ['t0ken'],
    dockerfile,
    reference,
    labels: {},
  });

  test.each(['docker', 'podman', 'buildah'])('%s gets values from the environment in its own', (engine) => {
    const commands = engineCommands(engine, job('FROM scratch', 'r.test/a:1'));
    expect(commands.build).toEqual(expect.arrayContaining(['--build-arg=MODE=fast', '--build-arg=URL']));
    expect(commands.env).toEqual({ URL: 'x/t0ken' });
  });

  test.each([
    ['FROM lab.test/base', 'r.test/a:1', [true, false]],
    ['FROM localhost:5000/base\nFROM node', 'lab.test/a:1', [false, true]],
    ['FROM lab.test/base\nCOPY --from=node /a /a', 'r.test/a:1', [false, false]],
    ['FROM $UNKNOWN/base', 'r.test/a:1', [false, false]],
  ])('TLS is unchecked only for insecure registries: %j to %s', (dockerfile, reference, expected) => {
    const { build, push } = engineCommands('buildah', job(dockerfile, reference));
    expect([build, push].map((command) => command.includes('--tls-verify=false'))).toEqual(expected);
  });

  test.each([
    [
      'docker',
      'r.test/c',
      ['--cache-from=type=registry,ref=r.test/c', '--cache-to=type=registry,ref=r.test/c,mode=max'],
    ],
    ['docker', 'type=gha', ['--cache-from=type=gha', '--cache-to=type=gha']],
    ['podman', 'r.test/c', ['--layers', '--cache-from=r.test/c', '--cache-to=r.test/c']],
  ])('%s is given the cache %s', (engine, cache, expected) => {
    const { build } = engineCommands(
      engine,
      job('FROM scratch', 'r.test/a:1', { cacheFrom: [cache], cacheTo: [cache] }),
    );
    expect(build.filter((word) => /^--(cache|layers)/.test(word))).toEqual(expected);
  });

  test('pulled images are found through arguments, comments and continued lines', () => {
    const text =
      '\uFEFFARG B="x/b"\r\n# FROM no\r\nfrom --platform=$P \\\r\n ${B}:$V as One\r\nFROM one\r\nCOPY --from=0 a a';
    expect(pulledImages(text, { V: '2' })).toEqual(['x/b:2']);
  });
});

const program = process.env.BUILD_PROGRAM ?? 'buildah';

withProgram(program)(`with ${program}`, () => {
  function newStorage() {
    const storage = scratch();
    writeFileSync(join(storage, 'conf'), `[storage]\ndriver="vfs"\ngraphroot="${storage}/g"\nrunroot="${storage}/r"\n`);
    vi.stubEnv('CONTAINERS_STORAGE_CONF', join(storage, 'conf'));
  }

  async function project(settings, dockerfile) {
    const { host } = await watchedRegistry();
    newStorage();
    const given = JSON.parse(JSON.stringify(settings).replaceAll('HOST', host));
    const images = [{ repository: `${host}/app`, build: { program, ...given } }];
    return { host, repo: await checkout({ images }, { Dockerfile: dockerfile.replace('HOST', host) }) };
  }

  test('a target is built with its arguments, pushed, and reused', async () => {
    vi.stubEnv('FLAVOUR', 'mint');
    const dockerfile = 'FROM HOST/base:1 AS app\nARG TO\nCOPY app /$TO\nFROM app\nCOPY missing /';
    const { host, repo } = await project({ target: 'app', args: { TO: '${FLAVOUR}' } }, dockerfile);
    await pushImage(`${host}/base`, '1', [{ a: 'a' }], { history: [{}] });
    const { image } = await runTasks(repo, [build]);
    expect(image.tag).toMatch(/^[0-9a-f]{12}-[0-9a-f]{8}$/);
    expect((await inspect(image)).entries['mint/main.js'].text).toBe('one');
    expect((await runTasks(repo, [build])).planned.build.skip).toContain('exists');
  });

  test("a login's file stays out of the image and its tag, and what Git ignores is named", async () => {
    const { repo } = await project({}, 'FROM scratch\nCOPY . /');
    await repo.commit('Ignore', { '.gitignore': '.env', '.dockerignore': '.git\r\n/*.log' });
    await repo.write({ 'gha-creds-1a.json': '{}', 'a.log': '', '.env': '' });
    const { image, warnings } = await runTasks(repo, [build]);
    expect(image.tag).toMatch(/^\w{12}$/);
    expect(Object.keys((await inspect(image)).entries).filter((path) => /creds|log|env/.test(path))).toEqual(['.env']);
    expect(warnings).toEqual([expect.stringContaining('Git ignores .env,')]);
  });

  test('several platforms give an index, which gets one SBOM', async () => {
    const { repo } = await project({ platforms: ['linux/amd64', 'linux/arm64'] }, 'FROM scratch\nCOPY app /app');
    await repo.commit('Name it', { 'app/package.json': '{"name":"a","version":"1.0.0"}' });
    const { image, values } = await runTasks(repo, [build, sbom]);
    const { content } = await client(image.repository).manifest(image.tag, {});
    expect(content.manifests.map(({ platform }) => platform.architecture).sort()).toEqual(['amd64', 'arm64']);
    expect(values.sboms.app.packages).toBe(1);
  });

  test('a new machine takes the steps that another left in the cache', async () => {
    const { repo } = await project(
      { cacheFrom: 'HOST/cache', cacheTo: 'HOST/cache' },
      'FROM scratch\nCOPY app /app\nCOPY note /',
    );
    await repo.commit('Note', { note: '1' });
    await runTasks(repo, [build]);
    await repo.commit('Note', { note: '2' });
    newStorage();
    expect((await runTasks(repo, [build])).logs.filter((line) => line.includes('Using cache'))).toHaveLength(1);
  });

  test('a failed build shows its log', async () => {
    const { repo } = await project({}, 'FROM scratch\nCOPY missing-file /');
    const logs = expect.arrayContaining([expect.stringContaining('missing-file')]);
    await expect(runTasks(repo, [build])).rejects.toMatchObject(failing('BuildFailed', { logs }));
  });
});
