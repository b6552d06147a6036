import { generateKeyPairSync } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { execa } from 'execa';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import which from 'which';
import { generateKeyPair } from '../../sandbox/signing-key.js';
import { openVerifier } from '../../src/image/sign/verifier.js';
import { build } from '../../src/tasks/build.js';
import { checkSignatures } from '../../src/tasks/check-signatures.js';
import { findImages } from '../../src/tasks/find-images.js';
import { sbom } from '../../src/tasks/sbom.js';
import { sign } from '../../src/tasks/sign.js';
import { scratch, withProgram } from '../support/sandbox.js';
import { checkout, client, failing, pushImage, runTasks, watchedRegistry } from './fixture.js';

const keys = await generateKeyPair('open sesame');
const pem = (key) => key.export({ type: 'spki', format: 'pem' });
const stranger = pem(generateKeyPairSync('ec', { namedCurve: 'P-256' }).publicKey);
const ALL = [build, sbom, sign, checkSignatures];
const CHECK = [findImages, checkSignatures];
const OFFLINE = ['--use-signing-config=false', '--tlog-upload=false'];
const unsigned = failing('SignatureMissing');

beforeEach(() => {
  vi.stubEnv('COSIGN_PASSWORD', 'open sesame');
  vi.stubEnv('KEY', keys.privateKey);
  vi.stubEnv('PUBLIC', keys.publicKey);
});
afterEach(() => vi.unstubAllEnvs());

async function project(settings = {}, live = { requireSignature: 'env://PUBLIC' }, files = {}) {
  const registry = await watchedRegistry();
  const name = `${registry.host}/app`;
  const images = [{ repository: name, build: { layers: { base: 'scratch', copy: { app: '/app' } } } }];
  const environments = { live: { manifests: 'deploy', ...live } };
  return {
    registry,
    name,
    repo: await checkout({ images, sign: { key: 'env://KEY' }, environments, ...settings }, files),
  };
}

describe('a required signature', () => {
  test('is noted by a dry run, found after sign, and counts for its own key alone', async () => {
    const { repo } = await project();
    const dry = await runTasks(repo, ALL, { dry: true });
    expect(dry.planned['check-signatures'].summary).toBe('would check app, which this run has yet to sign');
    await expect(runTasks(repo, [build, checkSignatures])).rejects.toMatchObject(unsigned);
    const forgetful = { ...sign, run: async () => ({ signed: ['app'] }) };
    await expect(runTasks(repo, [build, forgetful, checkSignatures])).rejects.toMatchObject(unsigned);
    vi.stubEnv('PUBLIC', stranger);
    await expect(runTasks(repo, ALL, { dry: true })).rejects.toMatchObject(unsigned);
    await expect(runTasks(repo, ALL)).rejects.toMatchObject(unsigned);
    vi.stubEnv('PUBLIC', `\uFEFF${stranger}${keys.publicKey}`.replaceAll('\n', '\r\n'));
    expect((await runTasks(repo, CHECK)).planned['check-signatures'].summary).toBe('app: signed by env://PUBLIC');
  });

  test("is not supplied for --image by the run that checks it, nor by another digest's", async () => {
    const { repo, name } = await project();
    const { image } = await runTasks(repo, ALL);
    const { digest } = await pushImage(name, 'other', [{ a: 'a' }]);
    const given = () => runTasks(repo, ALL, { images: { app: `${name}:other` } });
    await expect(given()).rejects.toMatchObject(unsigned);
    const { content } = await client(name).manifest(image.digest.replace(':', '-'), {});
    await client(name).putManifest(content, digest.replace(':', '-'), {});
    await expect(given()).rejects.toMatchObject(unsigned);
    expect((await runTasks(repo, ALL, { images: { app: `${name}@${image.digest}` } })).values.signed).toEqual(['app']);
  });

  test("falls back on the project's own key, and is skipped where none of it can be had", async () => {
    const { repo } = await project({ sign: { key: 'ci.key' } }, {});
    await runTasks(repo, [build]);
    const skip = async () => (await runTasks(repo, CHECK)).planned['check-signatures'].skip;
    expect(await skip()).toContain('no public key');
    await repo.write({ 'ci.key': keys.privateKey });
    await expect(skip()).rejects.toMatchObject(unsigned);
    await runTasks(repo, ALL);
    vi.stubEnv('COSIGN_PASSWORD', '');
    expect(await skip()).toContain('no public key');
    await repo.write({ 'ci.pub': keys.publicKey });
    expect(await skip()).toBeUndefined();
  });

  test.each([
    [keys.privateKey, 'is a private key'],
    ['text', 'is not in PEM form'],
    [keys.publicKey.replace(/\n.{9}/, '\n'), 'is damaged'],
  ])('with an unusable public key is explained (%#)', async (value, message) => {
    vi.stubEnv('PUBLIC', value);
    await expect(openVerifier('env://PUBLIC', { dir: '.' }, {})).rejects.toThrow(message);
  });
});

withProgram('cosign')("cosign's own signatures", () => {
  test.each([
    ['a bundle', [], ''],
    ['an older .sig tag', ['--new-bundle-format=false'], '.sig'],
  ])('count as %s, and both refuse another key and another digest', async (_, flags, ending) => {
    const { repo, name } = await project();
    const { image } = await runTasks(repo, [build]);
    await execa('cosign', ['sign', '--yes', '--key=env://KEY', ...OFFLINE, ...flags, `${name}@${image.digest}`]);
    expect((await runTasks(repo, CHECK)).values.signed).toEqual(['app']);

    const { digest } = await pushImage(name, 'other', [{ a: 'a' }]);
    const tag = (of) => of.replace(':', '-') + ending;
    await client(name).putManifest((await client(name).manifest(tag(image.digest), {})).content, tag(digest), {});
    await expect(runTasks(repo, CHECK, { images: { app: `${name}:other` } })).rejects.toMatchObject(unsigned);
    const verify = ['verify', '--key=env://PUBLIC', '--insecure-ignore-tlog', `${name}@${digest}`];
    await expect(execa('cosign', verify)).rejects.toThrow('no matching');
    vi.stubEnv('PUBLIC', stranger);
    await expect(runTasks(repo, CHECK)).rejects.toMatchObject(unsigned);
  });

  test('do not count where they only attest', async () => {
    const { repo, name } = await project();
    const { image } = await runTasks(repo, [build]);
    const attest = ['attest', '--yes', '--key=env://KEY', '--type=cyclonedx', '--predicate=-', ...OFFLINE];
    await execa('cosign', [...attest, `${name}@${image.digest}`], { input: '{}' });
    await expect(runTasks(repo, CHECK)).rejects.toMatchObject(unsigned);
  });
});

withProgram('cosign')('through a stand-in for cosign, which hands the real one a key file', () => {
  /** Returns a function that picks from the calls so far. */
  function standIn() {
    const dir = scratch();
    const script = `#!/bin/sh
      echo "$*" >> ${dir}/calls
      [ -n "$REFUSE" ] && [ "$1" = sign ] && { echo 'no token' >&2; exit 1; }
      case $1 in
        version) exit 0 ;;
        public-key) echo "$PUBLIC"; exit ;;
        verify*) own='--key=env://PUBLIC --insecure-ignore-tlog' ;;
        *) own='--key=env://KEY ${OFFLINE.join(' ')}' ;;
      esac
      for word; do shift; case $word in --key=*|--certificate-*) ;; *) set -- "$@" "$word" ;; esac; done
      exec ${which.sync('cosign')} "$@" $own`;
    writeFileSync(join(dir, 'cosign'), script, { mode: 0o755 });
    vi.stubEnv('PATH', dir + delimiter + process.env.PATH);
    return (start) =>
      readFileSync(join(dir, 'calls'), 'utf8')
        .split('\n')
        .filter((line) => start.test(line));
  }

  test('a key service signs once, without a public log', async () => {
    const calls = standIn();
    const { repo, registry, name } = await project({ sign: { key: 'awskms:///alias/ship' } }, {});
    await runTasks(repo, ALL, { dry: true });
    expect(registry.writes()).toEqual([]);
    const { image } = await runTasks(repo, ALL);
    expect((await runTasks(repo, ALL)).planned.sign.skip).toBe('already signed');
    const rest = `--yes --key=awskms:///alias/ship ${OFFLINE.join(' ')} --allow-http-registry ${name}@${image.digest}`;
    expect(calls(/^sign/).sort()).toEqual([`sign ${rest}`, `sign ${rest.replace(' ', ' --new-bundle-format=false ')}`]);
    expect(calls(/^attest/).map((call) => call.endsWith(rest.slice('--yes'.length)))).toEqual(Array(4).fill(true));
  });

  test("keyless signing shows cosign's refusal, and is checked against the identity", async () => {
    const calls = standIn();
    const keyless = { identity: 'https://ci.test/shop/*', issuer: 'https://issuer.test' };
    const { repo } = await project({ sign: { keyless } }, {});
    vi.stubEnv('REFUSE', '1');
    await expect(runTasks(repo, ALL)).rejects.toMatchObject(failing('SigningFailed', { logs: ['no token'] }));
    vi.stubEnv('REFUSE', '');
    expect((await runTasks(repo, ALL)).values.signed).toEqual(['app']);
    expect(calls(/^(sign|attest)/).join()).not.toMatch(/--key|tlog/);
    const who =
      '--certificate-identity-regexp=^https://ci\\.test/shop/.*$ --certificate-oidc-issuer=https://issuer.test';
    expect(calls(/^verify/).at(-1)).toContain(who);
    vi.stubEnv('PUBLIC', stranger);
    await expect(runTasks(repo, CHECK)).rejects.toMatchObject(unsigned);
  });
});
