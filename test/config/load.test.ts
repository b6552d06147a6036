import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { loadProject } from '../../src/config/load.js';
import { expand } from '../../src/config/variables.js';
import { UsageError } from '../../src/system/errors.js';
import { formatDuration, parseDuration } from '../../src/system/quantities.js';
import { scratch } from '../support/sandbox.js';

const dir = scratch();
const config = join(dir, 'ship.yaml');
const MINIMAL = 'name: billing\nenvironments:\n  staging:\n    manifests: deploy\n';

function load(text, environment?) {
  writeFileSync(config, text);
  return loadProject({ config, environment });
}

afterEach(() => vi.unstubAllEnvs());

describe('ship.yaml', () => {
  it('needs only a name and one environment’s manifests', async () => {
    expect(await load(MINIMAL)).toMatchObject({
      images: [],
      sbom: { scanner: 'builtin', format: 'cyclonedx' },
      environment: {
        name: 'staging',
        release: 'billing',
        delivery: 'apply',
        deadlineMs: 300_000,
        soakMs: 10_000,
        git: undefined,
      },
    });
  });

  it('fills in an image’s name, tag and builder', async () => {
    const { images } = await load(`${MINIMAL}images: [{ repository: "localhost:5000/shop/api" }]`);
    expect(images).toMatchObject([
      { name: 'api', tag: '{sha}', bump: { digest: true }, build: { builder: 'dockerfile', dockerfile: 'Dockerfile' } },
    ]);
  });

  it('always commits where the push is the deploy', async () => {
    expect((await load(`${MINIMAL}    delivery: none`)).environment.git).toEqual({ push: true, pullRequest: false });
  });

  it('keeps numbers as they are written', async () => {
    const { environment } = await load(`${MINIMAL}    verify: [{ run: [check, 1.10, 0644, 12e4567, 8080, true] }]`);
    expect(environment.verify).toMatchObject([{ run: ['check', '1.10', '0644', '12e4567', '8080', 'true'] }]);
  });

  it.each([
    ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
    ['a BOM', (text) => `\ufeff${text}`],
    ['UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
    ['empty documents around it', (text) => `---\n# nothing\n---\n${text}---\n`],
    ['wide indentation', (text) => text.replace(/^ +/gm, (spaces) => spaces.repeat(3))],
    ['a key whose entries are commented out', (text) => `${text}    verify:\n    # - run: [smoke]\n`],
  ])('reads the same with %s', async (_name, save) => {
    const clean = await load(MINIMAL);
    expect(await load(save(MINIMAL))).toEqual(clean);
  });

  it.each([
    [`${MINIMAL}    deadlin: 5m`, 5, 'unknown key "deadlin" in environments.staging', 'Did you mean "deadline"?'],
    [MINIMAL.replace('manifests', 'manifest'), 4, 'unknown key "manifest"', 'Did you mean "manifests"?'],
    [MINIMAL.replace('environments', 'environment'), 2, 'unknown key "environment"', 'Did you mean "environments"?'],
    [`${MINIMAL}    deadline: 90`, 5, 'environments.staging.deadline is not valid', 'with its unit'],
    [`${MINIMAL}    delivery: aply`, 5, 'delivery is not valid', 'Did you mean "apply"?'],
    [`${MINIMAL}    verify:\n      - run: npm test`, 6, 'verify[0].run is not valid', 'Write a list'],
    [`${MINIMAL}    verify:\n      - { retries: 1 }`, 6, 'verify[0] is not valid', 'exactly one of: http, run'],
    [`${MINIMAL}  other:\n    manifests: { chart: x, valus: [y] }`, 6, 'unknown key "valus"', 'Did you mean "values"?'],
    [`${MINIMAL}images:\n  - repository: a/b:1`, 6, 'images[0].repository is not valid', 'without a tag'],
    [`${MINIMAL}images:\n  - repository: a/b\n    tag: 1.0+a`, 7, 'images[0].tag is not valid', 'Use letters'],
    [`${MINIMAL}images:\n  - repository: a/b\n    tag: {sha}`, 7, 'images[0].tag is not valid', 'in quotes'],
    [`${MINIMAL}images:\n  - repository: a/b\n    bump: { digests: no }`, 7, 'unknown key "digests"', '"digest"'],
    [`${MINIMAL}images:\n  - repository: a/b\n  - { repository: a/b, name: c }`, 7, 'the same tag', 'c-{sha}'],
    [`${MINIMAL}    namespace: \${NOT_SET}`, 5, 'NOT_SET, which is not set', 'default'],
    [`${MINIMAL}name: again`, 5, 'is not valid YAML', 'indentation'],
    [`${MINIMAL}---\nname: again`, 5, 'more than one document', 'Keep one'],
    ['', 1, 'name is missing', 'Add it'],
  ])('refuses %j', async (text, line, message, remedy) => {
    const error = await load(text, 'staging').catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UsageError);
    expect(error.failure).toMatchObject({
      line,
      message: expect.stringContaining(message),
      remedy: expect.stringContaining(remedy),
    });
  });

  it('never quotes a line that it cannot parse', async () => {
    const error = await load('name: "hunter2-secret\n  - [').catch((thrown) => thrown);
    expect(JSON.stringify(error.failure)).not.toContain('hunter2');
  });

  it('reads variables only for the environment in use', async () => {
    vi.stubEnv('PR', '42');
    const text = `${MINIMAL}    release: billing-\${PR}\n    soak: \${SOAK:-3s}\n  other: { manifests: x, deadline: "\${NOT_SET}" }`;
    expect((await load(text, 'staging')).environment).toMatchObject({ release: 'billing-42', soakMs: 3000 });
  });

  it('notes the variables that a build reads', async () => {
    vi.stubEnv('FLAVOUR', 'lite');
    const { images } = await load(`${MINIMAL}images: [{ repository: a/b, build: { args: { F: "\${FLAVOUR}" } } }]`);
    expect(images[0].buildVariables).toEqual({ FLAVOUR: 'lite' });
  });

  it('asks which environment where there are several, and names the nearest', async () => {
    const text = `${MINIMAL}  production: { manifests: live }`;
    await expect(load(text)).rejects.toMatchObject({ failure: { remedy: 'Name one of: staging, production.' } });
    await expect(load(text, 'prod')).rejects.toMatchObject({ failure: { remedy: 'Did you mean "production"?' } });
  });
});

describe('properties', () => {
  const seeded = { seed: 7, numRuns: 300 };

  it('a variable’s value stays text, whatever it holds', () => {
    const values = fc.string({ minLength: 1, unit: fc.constantFrom('${A}', '$&', '$$', '}', '\n', ': ', 'x') });
    const onMissing = () => '';
    fc.assert(
      fc.property(values, (A) => expand('<${A}> $${A}', { variables: { A }, onMissing }) === `<${A}> \${A}`),
      seeded,
    );
  });

  it('a duration reads back as it was printed', () => {
    fc.assert(
      fc.property(fc.nat(100_000), (seconds) => parseDuration(formatDuration(seconds * 1000)) === seconds * 1000),
      seeded,
    );
  });
});
