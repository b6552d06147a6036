import { generateKeyPairSync } from 'node:crypto';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { bump } from '../../src/manifests/bump.js';
import { render } from '../../src/manifests/render.js';
import { redact } from '../../src/system/redact.js';
import { chart, chartSource, settings } from '../support/chart.js';
import { scratch, withProgram } from '../support/sandbox.js';
import { checksums, filesOf, object, printing, release, write } from './release.js';

// sops takes an SSH key for an age key.
const { publicKey, privateKey } = generateKeyPairSync('ed25519');
const wire = Buffer.concat([
  Buffer.from('\0\0\0\x0bssh-ed25519\0\0\0\x20'),
  Buffer.from(publicKey.export({ format: 'jwk' }).x, 'base64url'),
]);
const keys = write(scratch(), { key: privateKey.export({ format: 'pem', type: 'pkcs8' }) });

async function encrypted(name, text, ...flags) {
  const file = join(write(scratch(), { [name]: text }), name);
  const args = ['--encrypt', '--age', `ssh-ed25519 ${wire.toString('base64')}`, ...flags, file];
  return { [name]: (await execa('sops', args)).stdout };
}

const secret = () =>
  encrypted(
    'secret.yaml',
    object('Secret', 'key', 'stringData: {key: open-sesame}\n'),
    '--encrypted-regex=^stringData$',
  );
const dataOf = async (input) => (await render(input)).map(({ object }) => object.data);
const PLAIN = [{ key: btoa('open-sesame') }];

withProgram(
  'sops',
  'helm',
  'kubectl',
)('SOPS', () => {
  beforeEach(() => void vi.stubEnv('SOPS_AGE_SSH_PRIVATE_KEY_FILE', join(keys, 'key')));
  afterEach(() => void vi.unstubAllEnvs());

  test('a manifest is decrypted, and only its ciphertext is hashed into Git', async () => {
    const pod = 'spec: {template: {spec: {containers: [{envFrom: [{secretRef: {name: key}}]}]}}}\n';
    const api = { 'api.yaml': object('Deployment', 'api', pod, 'apps/v1') };
    const [first, second] = await Promise.all(
      [1, 2].map(async () => bump(release({ ...api, ...(await secret()) }, { toGit: true }))),
    );
    expect(first.manifests[1].object.data).toEqual(PLAIN[0]);
    expect(checksums(second)).toEqual(checksums(first));
    expect(filesOf(first)['api.yaml']).not.toContain(checksums(first)[0]);
    expect(filesOf(second)).not.toEqual(filesOf(first));
  });

  test("so are a kustomization's generator files, and a chart's values", async () => {
    const kustomization = { 'kustomization.yaml': 'secretGenerator: [{name: key, envs: [key.env]}]' };
    expect(await dataOf(release({ ...kustomization, ...(await encrypted('key.env', 'key=open-sesame\n')) }))).toEqual(
      PLAIN,
    );
    const files = {
      ...chart({ settings: settings() }),
      ...(await encrypted('values.yaml', 'settings: {key: from-values}')),
    };
    expect(await dataOf(release(files, chartSource({ values: ['values.yaml'] })))).toEqual([{ key: 'from-values' }]);
    expect(redact('from-values')).toBe('***');
  });

  test('ciphertext is never applied, though a controller may be left to decrypt it', async () => {
    const files = await secret();
    const refused = (message) => ({
      failure: { reason: 'EncryptedManifest', message: expect.stringContaining(message) },
    });
    await expect(render(release({}, { sources: [printing(files['secret.yaml'])] }))).rejects.toMatchObject(
      refused('as it stands'),
    );
    vi.stubEnv('SOPS_AGE_SSH_PRIVATE_KEY_FILE', undefined);
    await expect(render(release(files))).rejects.toMatchObject(refused('cannot decrypt'));
    vi.stubEnv('PATH', keys);
    await expect(render(release(files))).rejects.toMatchObject(refused('not installed'));
    expect(await render(release(files, { delivery: 'flux' }))).toHaveLength(1);
  });
});
