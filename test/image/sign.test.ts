import { createPublicKey, randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { freePorts } from '../../sandbox/listen.js';
import { generateKeyPair } from '../../sandbox/signing-key.js';
import { provenPredicate, signedBundle } from '../../src/image/sign/bundle.js';
import { loadKey } from '../../src/image/sign/keys.js';
import { build } from '../../src/tasks/build.js';
import { sbom } from '../../src/tasks/sbom.js';
import { sign } from '../../src/tasks/sign.js';
import { useGitea } from '../support/gitea.js';
import { scratch, withProgram } from '../support/sandbox.js';
import { checkout, client, failing, pushImage, runTasks, watchedRegistry } from './fixture.js';

const PASSWORD = 'open sesame';
const [keys, others] = await Promise.all([generateKeyPair(PASSWORD), generateKeyPair(PASSWORD)]);
const ALL = [build, sbom, sign];

beforeEach(() => {
  vi.stubEnv('COSIGN_PASSWORD', PASSWORD);
  vi.stubEnv('KEY', keys.privateKey);
});
afterEach(() => vi.unstubAllEnvs());

async function project(options = {}, settings = {}) {
  const registry = await watchedRegistry(options);
  const images = [
    { repository: `${registry.host}/app`, build: { layers: { base: 'scratch', copy: { app: '/app' } } } },
  ];
  const files = { 'app/package.json': '{"name":"shop","version":"1.2.3"}' };
  const repo = await checkout({ images, sign: { key: 'env://KEY' }, ...settings }, files);
  const listWrites = () => registry.writes().filter((line) => /manifests\/sha256-\w+$/.test(line)).length;
  const listed = async ({ digest }) =>
    (await client(`${registry.inner}/app`).find(digest.replace(':', '-'), {}))?.content.manifests.length;
  return { registry, repo, listWrites, listed };
}

const verify = (command, publicKey, { repository, digest }) =>
  execa('cosign', [...command, '--key=env://PUBLIC', '--insecure-ignore-tlog', `${repository}@${digest}`], {
    env: { PUBLIC: publicKey },
  });

describe('attaching', () => {
  test.each([
    [false, 1],
    [true, 0],
  ])(
    'with a referrers API (%s) the fallback tag is written %i times, and a second run writes nothing',
    async (referrers, times) => {
      const { registry, repo, listWrites } = await project({ referrers });
      const dry = await runTasks(repo, ALL, { dry: true });
      expect(dry.planned.sign.summary).toBe('would add a signature, an SBOM attestation and provenance to app');
      expect(registry.writes()).toEqual([]);
      const first = await runTasks(repo, ALL);
      expect(first.values).toMatchObject({ sboms: { app: { packages: 1 } }, signed: ['app'] });
      expect(listWrites()).toBe(times);
      registry.requests.length = 0;
      const second = await runTasks(repo, ALL);
      expect(second.values).toEqual({ ...first.values, imageProvenance: {} });
      expect([second.planned.sbom.skip, second.planned.sign.skip]).toEqual(['already attached', 'already signed']);
      expect(registry.writes()).toEqual([]);
    },
  );

  test('a run killed before sign is completed, with the same SBOM', async () => {
    const { repo, listWrites, listed } = await project();
    const killed = await runTasks(repo, [build, sbom], { steps: [build, sbom, sign] });
    expect((await runTasks(repo, ALL)).values.sboms).toEqual(killed.values.sboms);
    expect([listWrites(), await listed(killed.image)]).toEqual([1, 3]);
  });

  test.each([
    ['sbom, then sign', [sbom], [sign]],
    ['sign, then both', [sign], [sbom, sign]],
  ])('separate runs add up: %s', async (_, first, second) => {
    const { repo, listed } = await project();
    const { image } = await runTasks(repo, [build, ...first]);
    // Only the run that builds knows the provenance.
    const provenance = first.includes(sign) ? 1 : 0;
    expect(await listed(image)).toBe(1 + provenance);
    await runTasks(repo, [build, ...second]);
    expect(await listed(image)).toBe(3 + provenance);
  });

  test("another key's signature does not count, and an immutable list is explained", async () => {
    const { registry, repo, listed } = await project();
    const { image } = await runTasks(repo, ALL);
    vi.stubEnv('KEY', others.privateKey);
    registry.intercept = ({ method, url }, response) =>
      method === 'PUT' && url.includes('/sha256-') && response.writeHead(412).end();
    const remedy = expect.stringContaining('immutable');
    await expect(runTasks(repo, ALL)).rejects.toMatchObject(failing('RegistryRefused', { remedy }));
    registry.intercept = () => false;
    await runTasks(repo, ALL);
    expect(await listed(image)).toBe(6);
  });

  test("a refusal of cosign 2's tags is a warning, and the next run writes only those", async () => {
    const { registry, repo, listWrites } = await project();
    registry.intercept = ({ method, url }, response) =>
      method === 'PUT' && /\.(sig|att)$/.test(url) && response.writeHead(412).end();
    expect((await runTasks(repo, ALL)).warnings).toEqual([expect.stringContaining("cosign 2's tags")]);
    registry.intercept = () => false;
    await runTasks(repo, ALL);
    expect([listWrites(), (await runTasks(repo, ALL)).planned.sign.skip]).toEqual([1, 'already signed']);
  });

  test('the SBOM has a file name, and a registry that refuses its type is explained', async () => {
    const { registry, repo } = await project();
    const { image } = await runTasks(repo, [build]);
    registry.intercept = ({ method, url }, response) =>
      method === 'PUT' && url.includes('/manifests/sha256:') && response.writeHead(400).end();
    const remedy = expect.stringContaining('sbom: false');
    await expect(runTasks(repo, ALL)).rejects.toMatchObject(failing('RegistryRefused', { remedy }));
    registry.intercept = () => false;
    const { content } = await client(image.repository).manifest(
      (await runTasks(repo, ALL)).values.sboms.app.digest,
      {},
    );
    expect(content.layers[0].annotations).toEqual({ 'org.opencontainers.image.title': 'sbom.cdx.json' });
  });

  test('without a key, signing is skipped visibly and the SBOM is still listed', async () => {
    const { repo, listed } = await project({}, { sign: undefined });
    const { planned, image } = await runTasks(repo, ALL);
    expect(planned.sign).toMatchObject({ skip: expect.stringContaining('no key'), predicted: { signed: [] } });
    expect(await listed(image)).toBe(1);
  });

  test('the SBOM is written to a file by every real run, and never goes into the image', async () => {
    const { repo, registry } = await project({}, { sbom: { file: 'app/{name}.json' } });
    await runTasks(repo, ALL, { dry: true });
    expect(await repo.git('status', '--short')).toBe('');
    await runTasks(repo, ALL);
    const written = await repo.read('app/app.json');
    expect(JSON.parse(written).components).toMatchObject([{ purl: 'pkg:npm/shop@1.2.3' }]);
    await repo.write({ 'app/app.json': 'stale' });
    registry.requests.length = 0;
    await runTasks(repo, ALL);
    expect([await repo.read('app/app.json'), registry.writes()]).toEqual([written, []]);
  });

  test("an image from another's repository is not signed", async () => {
    const { registry, repo } = await project();
    await pushImage(`${registry.inner}/theirs`, '1', [{ a: 'a' }]);
    const { values, warnings } = await runTasks(repo, ALL, { images: { app: `${registry.host}/theirs:1` } });
    expect([values.signed, warnings.length, registry.writes()]).toEqual([[], 2, []]);
  });
});

describe('keys', () => {
  test('a dry run finds a wrong password', async () => {
    const { repo } = await project();
    vi.stubEnv('COSIGN_PASSWORD', 'not that one');
    await expect(runTasks(repo, ALL, { dry: true })).rejects.toMatchObject(failing('WrongKeyPassword'));
  });

  test('a wrong password leaves no image behind', async () => {
    const { repo, registry } = await project();
    vi.stubEnv('COSIGN_PASSWORD', 'not that one');
    await expect(runTasks(repo, ALL)).rejects.toMatchObject(failing('WrongKeyPassword'));
    expect(registry.writes().filter((line) => line.includes('/manifests/'))).toEqual([]);
  });

  test.each([
    ['env://KEY', keys.publicKey, 'is the public key'],
    ['env://KEY', keys.privateKey.replace(/\n.{9}/, '\n'), 'is damaged'],
    ['env://KEY', '', 'KEY, which is not set'],
    ['none.key', '', 'does not exist'],
    [keys.privateKey, '', /^The signing key is given itself, not by its place$/],
  ])('an unusable key is explained (%#)', async (setting, value, message) => {
    vi.stubEnv('KEY', value);
    await expect(loadKey(setting, scratch())).rejects.toThrow(message);
  });

  test.each(['\r\n', '\\n'])('line ends may be %j', async (end) => {
    vi.stubEnv('KEY', `\uFEFF${keys.privateKey.replaceAll('\n', end)}`);
    expect(createPublicKey(await loadKey('env://KEY', '.')).export({ type: 'spki', format: 'pem' })).toBe(
      keys.publicKey,
    );
  });

  test('a bundle proves nothing about another digest', async () => {
    const key = await loadKey('env://KEY', '.');
    const claim = { repository: 'a', digest: 'sha256:aa', predicateType: 'type', predicate: {} };
    const bundle = Buffer.from(JSON.stringify(signedBundle(claim, key)));
    expect(['sha256:aa', 'sha256:bb'].map((digest) => provenPredicate(bundle, digest, [key]))).toEqual([
      'type',
      undefined,
    ]);
  });
});

withProgram('cosign')('cosign', () => {
  test.each([false, true])('accepts the signature and the attestation (referrers API: %s)', async (referrers) => {
    const { repo } = await project({ referrers });
    const { image } = await runTasks(repo, ALL);
    const [signature, attestation] = await Promise.all([
      verify(['verify'], keys.publicKey, image),
      verify(['verify-attestation', '--type=cyclonedx'], keys.publicKey, image),
      expect(verify(['verify'], others.publicKey, image)).rejects.toThrow('no matching'),
    ]);
    expect(signature.stdout).toContain('https://sigstore.dev/cosign/sign/v1');
    const { predicate } = JSON.parse(Buffer.from(JSON.parse(attestation.stdout).payload, 'base64'));
    expect(predicate.components).toMatchObject([{ purl: 'pkg:npm/shop@1.2.3' }]);
  });

  test("accepts them, and the provenance, in cosign 2's tags", async () => {
    const { repo } = await project();
    const { image } = await runTasks(repo, ALL);
    const older = (...command) => verify([...command, '--new-bundle-format=false'], keys.publicKey, image);
    const [signature, ...attestations] = await Promise.all([
      older('verify'),
      older('verify-attestation', '--type=cyclonedx'),
      older('verify-attestation', '--type=slsaprovenance1'),
    ]);
    expect(signature.stdout).toContain('cosign container image signature');
    expect(attestations.map(({ stdout }) => JSON.parse(atob(JSON.parse(stdout).payload)).predicate)).toMatchObject([
      { bomFormat: 'CycloneDX' },
      { buildDefinition: { externalParameters: { commit: await repo.head(), uncommitted: false } } },
    ]);
  });

  test("reads ship's keys, and ship knows its signatures and reads its keys", async () => {
    const { repo } = await project({}, { sbom: false });
    const { image } = await runTasks(repo, [build]);
    const dir = scratch();
    writeFileSync(join(dir, 'ship.key'), keys.privateKey);
    const offline = ['--yes', '--key=ship.key', '--use-signing-config=false', '--tlog-upload=false'];
    await execa('cosign', ['sign', ...offline, `${image.repository}@${image.digest}`], { cwd: dir });
    expect((await runTasks(repo, ALL)).planned.sign.plan.work).toMatchObject([{ lacking: { bundles: [] } }]);
    await execa('cosign', ['generate-key-pair'], { cwd: dir });
    expect((await loadKey('cosign.key', dir)).type).toBe('private');
  });
});

withProgram('syft', 'cosign')('sbom: syft', () => {
  test('gives SPDX, which is attested as such', async () => {
    const { repo } = await project({}, { sbom: { format: 'spdx' } });
    const { image, values } = await runTasks(repo, ALL);
    const { stdout } = await verify(['verify-attestation', '--type=spdxjson'], keys.publicKey, image);
    const { predicate } = JSON.parse(Buffer.from(JSON.parse(stdout).payload, 'base64'));
    expect([predicate.spdxVersion, values.sboms.app.packages]).toEqual(['SPDX-2.3', 1]);
    expect((await runTasks(repo, ALL)).planned.sign.skip).toBe('already signed');
  });

  test('is attached like the built-in one', async () => {
    const { repo, listed } = await project({}, { sbom: 'syft' });
    const { image, values } = await runTasks(repo, ALL);
    expect([values.sboms.app.packages, await listed(image)]).toEqual([1, 4]);
  });
});

withProgram('docker-registry', 'cosign')('the distribution registry, with a basic login', () => {
  test('takes an image, its SBOM and its signature', async () => {
    const dir = scratch();
    const host = `127.0.0.1:${(await freePorts('registry')).registry}`;
    const write = (name, value) => writeFileSync(join(dir, name), JSON.stringify(value));
    writeFileSync(join(dir, 'users'), 'ci:$2a$04$abcdefghijklmnopqrstuuS80hwFD6gSIL20SCUGvmL7S939BjOHW\n');
    write('config.json', { auths: { [host]: { auth: Buffer.from('ci:right-password').toString('base64') } } });
    write('registry.yaml', {
      version: '0.1',
      storage: { inmemory: {} },
      http: { addr: host },
      auth: { htpasswd: { realm: 'test', path: join(dir, 'users') } },
    });
    // It would read this variable as a setting of its own.
    const env = { REGISTRY_AUTH_FILE: undefined };
    const server = execa('docker-registry', ['serve', 'registry.yaml'], {
      cwd: dir,
      env,
      reject: false,
      stdio: 'ignore',
    });
    onTestFinished(() => void server.kill());
    await expect.poll(async () => (await fetch(`http://${host}/v2/`)).status).toBe(401);
    const layers = { base: `${host}/base:1`, copy: { app: '/app' } };
    const repo = await checkout({
      images: [{ repository: `${host}/app`, build: { layers } }],
      sign: { key: 'env://KEY' },
    });
    await expect(runTasks(repo, ALL)).rejects.toThrow('without a login');
    vi.stubEnv('DOCKER_CONFIG', dir);
    await pushImage(`${host}/base`, '1', [{ a: 'a' }]);
    const { image } = await runTasks(repo, ALL);
    const { stdout } = await verify(['verify-attestation', '--type=cyclonedx'], keys.publicKey, image);
    expect(JSON.parse(stdout).payloadType).toBe('application/vnd.in-toto+json');
  });
});

withProgram(
  'gitea',
  'cosign',
  'crane',
)("Gitea's registry, with a token login", () => {
  const gitea = useGitea();

  test('takes an image, its SBOM and its signature, and a wrong password is traced to its file', async () => {
    const { host, admin } = gitea;
    const dir = scratch();
    const file = join(dir, 'config.json');
    const logIn = (password) =>
      writeFileSync(file, JSON.stringify({ auths: { [host]: { auth: btoa(`${admin.name}:${password}`) } } }));
    vi.stubEnv('DOCKER_CONFIG', dir);
    const layers = { base: `${host}/${admin.name}/base:1`, copy: { app: '/app' } };
    const images = [{ repository: `${host}/${admin.name}/app`, aliases: 'latest', build: { layers } }];
    const repo = await checkout({ images, sign: { key: 'env://KEY' } }, { 'app/large': randomBytes(300_000) });
    logIn('wrong-password');
    await expect(runTasks(repo, ALL)).rejects.toThrow(new RegExp(`^${host} refused .* with the login from ${file}`));

    logIn(admin.token);
    await pushImage(`${host}/${admin.name}/base`, '1', [{ a: 'a' }]);
    const { image, finish } = await runTasks(repo, ALL);
    await finish();
    const [signature, , validity] = await Promise.all([
      verify(['verify'], keys.publicKey, image),
      verify(['verify-attestation', '--type=cyclonedx'], keys.publicKey, image),
      execa('crane', ['validate', '--remote', `${image.repository}:latest`]),
    ]);
    expect(signature.stdout).toContain(image.digest);
    expect(validity.stdout).toMatch(/^PASS/);
    const { planned } = await runTasks(repo, ALL);
    expect([planned.sbom.skip, planned.sign.skip]).toEqual(['already attached', 'already signed']);
  });
});
