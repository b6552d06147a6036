import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { listen } from '../../sandbox/listen.js';
import { generateKeyPair } from '../../sandbox/signing-key.js';
import { app } from '../support/app.js';
import { chart, settings, workload } from '../support/chart.js';
import { startForge } from '../support/forges.js';
import { configMap, deployment, fault, release, yamlOf } from '../support/releases.js';
import { repository } from '../support/repository.js';
import {
  createNamespace,
  exhaustive,
  kubectl,
  sandbox,
  scratch,
  uniqueName,
  withCluster,
  withProgram,
  withSimulatedNode,
} from '../support/sandbox.js';
import { ship } from '../support/ship.js';
import { FORMS, HOLDERS, leaked, passwords } from './secret-forms.js';

// Every planted value holds this word, but for the short one.
const PLANTED = /planted|cGxhbnRlZ|BsYW50ZW|wbGFudGVk|zq7x|enE3e/;
const MULTI_LINE = 'planted first line\n"planted" second line\n';

const secret = (fields) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'login' }, ...fields });

/**
 * Runs ship as a job of GitHub Actions, and checks all that it prints, writes for the job and sends to the forge.
 * One format is printed and all three are written, so only the exhaustive mode prints each.
 */
async function watched(place, variables = {}) {
  const forge = await startForge('github');
  const pull = forge.addPull();
  let runs = 0;
  const once = async (args, output) => {
    const files = { GITHUB_OUTPUT: join(scratch(), 'output'), GITHUB_STEP_SUMMARY: join(scratch(), 'summary') };
    const env = { ...forge.job(pull), ...files, ...variables };
    const { exitCode, stdout, stderr } = await ship(place, [...args, '--comment', '--verbose', '--output', output], {
      env,
    });
    const written = [
      ...Object.values(files).map((file) => readFileSync(file, 'utf8')),
      ...forge.comments.map(({ body }) => body),
    ];
    const all = [stdout, stderr, ...written].join('\n');
    expect(all.split('\n').filter((line) => PLANTED.test(line))).toEqual([]);
    expect(all).not.toContain(forge.token);
    return { exitCode, all };
  };
  return async (...args) => {
    const formats = runs++ % 2 ? ['text', 'json'] : ['json', 'text'];
    const first = await once(args, formats[0]);
    if (exhaustive) for (const format of [formats[1], 'markdown']) await once(args, format);
    return first;
  };
}

withCluster('a planted secret', () => {
  it("stays out of diffs and the record, with the live Secret's values and annotation, and spares names", async () => {
    const namespace = await createNamespace('secrets');
    const stringData = { text: 'planted-text', lines: MULTI_LINE, pin: 'zq7x', database: namespace, user: 'settings' };
    const login = secret({ data: { coded: btoa('planted-coded') }, stringData });
    const shop = await release([configMap('settings')], {
      namespace,
      files: { 'old.json': JSON.stringify(secret({ stringData: { text: 'planted-live', gone: 'planted-gone' } })) },
    });
    await kubectl('apply', '--filename', shop.path('old.json'), '--namespace', namespace);
    await shop.git('switch', '--create', 'feature');
    await shop.change([login, configMap('settings', { copy: 'planted-text', old: 'planted-live' })]);
    const run = await watched(shop);

    const { all } = await run('preview');
    expect(all).toMatch(/\+ +pin: .\*\*\*/);
    expect(all).toContain(`in the namespace \`${namespace}\``);
    expect(all).toContain('create `ConfigMap/settings`');
    expect(await run('deploy', '--dry-run')).toMatchObject({ exitCode: 0 });
    expect(await run('deploy')).toMatchObject({ exitCode: 0 });
    const kept = await kubectl(
      'get',
      'configmap/ship.shop',
      'lease/ship.shop',
      '--namespace',
      namespace,
      '--output=yaml',
    );
    expect(kept).not.toMatch(PLANTED);
  });

  it('stays out of everything where ship.yaml supplies it, as does the address of a webhook', async () => {
    const bodies = [];
    const server = createServer(async (incoming, response) => {
      bodies.push(await text(incoming));
      response.writeHead(500).end(incoming.url);
    });
    onTestFinished(() => void server.close());
    const login = { a: { env: 'FIRST' }, b: { file: '.git/value' }, c: { run: ['printenv', 'THIRD'] } };
    const shop = await release([configMap('settings')], {
      secrets: { login },
      notify: { url: `\${CHAT}` },
      verify: [{ run: ['sh', '-c', 'echo $FIRST $THIRD $CHAT; cat .git/value; exit 1'] }],
    });
    writeFileSync(shop.path('.git/value'), MULTI_LINE);
    const CHAT = `http://127.0.0.1:${await listen(server)}/hooks/planted-path`;
    const run = await watched(shop, { FIRST: 'planted-env', THIRD: 'planted-run', CHAT });

    expect(await run('deploy', '--dry-run')).toMatchObject({ exitCode: 0 });
    expect(bodies).toEqual([]);
    expect(await run('deploy')).toMatchObject({ exitCode: 3, all: expect.stringContaining('answered 500') });
    expect(JSON.parse(bodies[0])).toMatchObject({ project: 'shop', outcome: 'undone' });
    expect(bodies.join()).not.toMatch(PLANTED);
  });

  it("stays out of parse errors and the server's refusals", async () => {
    const shop = await release([
      secret({
        data: { text: 'planted is no base64' },
        metadata: { name: 'login', labels: { copy: MULTI_LINE } },
        stringData: { lines: MULTI_LINE },
      }),
    ]);
    const run = await watched(shop);
    expect(await run('preview')).toMatchObject({ exitCode: 1 });
    await shop.change([
      secret({ stringData: { text: 'planted text' } }),
      {
        ...configMap('settings'),
        metadata: { name: 'settings', namespace: 'default', labels: { copy: 'planted text' } },
      },
    ]);
    expect(await run('preview')).toMatchObject({ exitCode: 1, all: expect.stringContaining('Invalid value') });
    await shop.publish('Break it', {
      'deploy/all.yaml': 'apiVersion: v1\nkind: Secret\nstringData:\n  a: "planted\\q" planted: [\n',
    });
    expect(await run('preview')).toMatchObject({ exitCode: 2 });
  });

  it("stays out of users' steps, the state file and commits, as do logins and the key's password", async () => {
    const { privateKey } = await generateKeyPair('planted-cosign');
    const printing = 'env | grep -e TOKEN -e PASSWORD; git remote -v; cat deploy/login.yaml; exit 1';
    const service = await app({
      project: { sign: { key: 'env://KEY' } },
      environment: { soak: 0, verify: [], pipeline: './pipeline.yaml' },
      files: {
        'deploy/login.yaml': yamlOf([secret({ stringData: { lines: MULTI_LINE, pin: 'zq7x' } })]),
        'pipeline.yaml': stringify({
          extends: 'default',
          steps: [{ name: 'print', after: 'apply', run: ['sh', '-c', printing] }],
        }),
      },
    });
    await service.git('remote', 'add', 'mirror', 'https://me:planted-git@127.0.0.1/shop.git');
    const run = await watched(service, {
      KEY: privateKey,
      COSIGN_PASSWORD: 'planted-cosign',
    });
    const state = join(scratch(), 'state.json');

    expect(await run('run', 'build', 'sbom', 'sign', 'bump', 'validate', '--state', state)).toMatchObject({
      exitCode: 0,
    });
    expect(await run('deploy')).toMatchObject({ exitCode: 3, all: expect.stringContaining('COSIGN_PASSWORD=***') });
    const commits = await service.remoteGit('log', '--patch', '--grep=Ship-', 'main');
    expect(commits).toContain('Revert');
    const record = await kubectl('get', 'configmap/ship.greeter', '--namespace', service.namespace, '--output=yaml');
    expect([commits, record, readFileSync(state, 'utf8')].join()).not.toMatch(PLANTED);
  });
});

withSimulatedNode("a pod's log", () => {
  it("is masked where it holds a Secret's value", async () => {
    // The simulated container prints "fatal: cannot open the database".
    const shop = await release([
      secret({ stringData: { long: 'the database', short: 'fatal' } }),
      deployment('api', { ...fault('crash'), readinessProbe: { tcpSocket: { port: 80 } } }),
    ]);
    const { exitCode, all } = await (await watched(shop))('deploy');
    expect([exitCode, all]).toEqual([3, expect.stringContaining('***: cannot open ***')]);
    expect(all).not.toMatch(/fatal|the database/);
  });
});

describe('a login', () => {
  it('is masked where the registry or the Git server quotes it back', async () => {
    const server = createServer(({ headers: { authorization = '' } }, response) => {
      const message = `${authorization} (${atob(authorization.replace('Basic ', ''))}) is wrong`;
      response.writeHead(authorization ? 403 : 401, {
        'www-authenticate': 'Basic realm="test"',
        'content-type': 'text/plain',
      });
      response.end(JSON.stringify({ errors: [{ code: 'DENIED', message }] }));
    });
    const host = `127.0.0.1:${await listen(server)}`;
    onTestFinished(() => void server.close().closeAllConnections());
    const service = await app({ repository: `${host}/greeter`, environment: { delivery: 'none', verify: [] } });
    await service.git('remote', 'set-url', 'origin', `http://me:planted-git@${host}/shop.git`);
    const DOCKER_CONFIG = scratch();
    writeFileSync(
      join(DOCKER_CONFIG, 'config.json'),
      JSON.stringify({ auths: { [host]: { auth: btoa('me:planted-registry') } } }),
    );
    const run = await watched(service, { DOCKER_CONFIG, REGISTRY_AUTH_FILE: join(DOCKER_CONFIG, 'config.json') });
    expect(await run('preview')).toMatchObject({ exitCode: 0, all: expect.stringMatching(/Basic \*\*\* .* is wrong/) });
    await service.commit('Build nothing', {
      'ship.yaml': (await service.read('ship.yaml')).replace(/^images:\n( .*\n)+/m, ''),
    });
    expect(await run('deploy')).toMatchObject({ exitCode: 1, all: expect.stringContaining('remote:') });
  });
});

withProgram('buildah')('a build secret', () => {
  it.runIf(exhaustive)('is masked where the build prints it', async () => {
    // The sandbox's base has no shell, so the builder's echo of an instruction stands in for a program that prints it.
    const Dockerfile = 'FROM scratch\nCOPY got planted-build /\n';
    const images = [
      {
        repository: `${sandbox.registry}/${uniqueName('api')}`,
        build: { dockerfile: 'Dockerfile', secrets: { npm: 'env://NPM' } },
      },
    ];
    const shop = await repository({
      Dockerfile,
      'ship.yaml': stringify({ name: 'shop', images, environments: { test: { manifests: 'deploy' } } }),
    });
    const run = await watched(shop, { NPM: 'planted-build' });
    expect(await run('run', 'build')).toMatchObject({ exitCode: 1, all: expect.stringContaining('got ***') });
  });
});

withProgram('helm')("a chart's value from a variable", () => {
  it('is masked wherever the chart puts it, and in its errors', async () => {
    const manifests = { chart: 'chart', set: { 'auth.password': '${PW}' } };
    const shop = await repository({
      'ship.yaml': stringify({ name: 'shop', environments: { test: { manifests } } }),
      'chart/Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
      'chart/templates/all.yaml': yamlOf([configMap('settings')]),
    });
    await shop.git('switch', '--create', 'feature');
    const run = await watched(shop, { PW: 'planted-helm', KUBECONFIG: 'none' });
    const data = { plain: '{{ .Values.auth.password }}', coded: '{{ .Values.auth.password | b64enc }}' };
    await shop.commit('Use it', { 'chart/templates/all.yaml': yamlOf([configMap('settings', data)]) });
    expect(await run('preview')).toMatchObject({ exitCode: 0, all: expect.stringContaining('plain: ***') });
    await shop.commit('Fail', { 'chart/templates/all.yaml': '{{ fail .Values.auth.password }}' });
    expect((await run('preview')).exitCode).toBeGreaterThan(0);
  });
});

withCluster('random secrets', () => {
  withProgram('helm')('planted in each place, and printed in each form', () => {
    it.each(exhaustive ? [1, 2, 3, 4] : [1])('are in no output, record or commit (seed %i)', async (seed) => {
      const unused = fc.sample(passwords, { seed, numRuns: 40, unbiased: true });
      const planted = [];
      const plant = (hold = HOLDERS.whole) => {
        planted.push(unused.pop());
        return hold(planted.at(-1).value);
      };
      const inEach = (...holders) => Object.fromEntries(holders.map((name) => [name, plant(HOLDERS[name])]));
      const hook = `a1${unused.pop().halves.join('')}`;
      planted.push({ value: hook, halves: [hook] });
      const variables = {
        API_TOKEN: plant(),
        DATABASE_URL: plant(HOLDERS.url),
        PW: plant(),
        CHAT_WEBHOOK: `https://chat.example.com/${hook}`,
      };
      const [namespace, image] = [uniqueName('random'), `${sandbox.registry}/${uniqueName('api')}`];
      const values = {
        password: plant(),
        image: { repository: image, tag: 'old' },
        apiKey: plant(),
        settings: inEach('url', 'json'),
        env: [{ name: 'MAIL_PASSWORD', value: plant() }],
      };
      const login = yamlOf([secret({ stringData: inEach(...Object.keys(HOLDERS)) })]);
      const files = chart({ api: workload('api'), settings: settings(), login }, stringify(values));
      const manifests = { chart: 'chart', set: { 'auth.password': '${PW}' } };
      const dump = join(scratch(), 'dump');
      const printed = planted.flatMap(({ value }, index) =>
        Object.values(FORMS).map((form) => form(`${'.'.repeat(index * 4)}${value}\n`)),
      );
      writeFileSync(dump, `${printed.join('\n')}\nthe end\n`);
      // Nothing tells that this one is secret, and no program prints it.
      const unnamed = plant();
      const steps = [{ name: 'print', after: 'apply', run: ['sh', '-c', `cat ${dump}; exit 1`, '${UNNAMED}'] }];
      const verify = [{ run: ['true', '${UNNAMED}'] }];
      const test = {
        namespace,
        manifests,
        verify,
        delivery: seed % 2 ? 'helm' : 'apply',
        pipeline: './pipeline.yaml',
        git: { push: true },
      };
      const images = [{ repository: image, build: { layers: { base: sandbox.base, copy: { app: '/app' } } } }];
      const shop = await repository({
        ...files,
        'app/file': 'one',
        'ship.yaml': stringify({ name: 'shop', images, environments: { test } }),
        'pipeline.yaml': stringify({ extends: 'default', steps }),
      });
      const run = await watched(shop, { ...variables, UNNAMED: unnamed });

      const runs = [await run('preview'), await run('deploy', '--dry-run'), await run('deploy')];
      expect(
        runs.map(({ exitCode }) => exitCode),
        runs.at(-1).all.slice(-2000),
      ).toEqual([0, 0, 3]);
      expect(runs[1].all).toMatch(/apiKey: .?\*\*\*/);
      expect(runs[1].all).toContain('run true ${UNNAMED}');
      expect(runs[2].all).toContain('the end');
      const { stdout: rendered } = await ship(shop, ['render'], { env: { ...variables, UNNAMED: unnamed } });
      expect(rendered).toContain('kind: ConfigMap');
      const commits = await shop.remoteGit('log', '--patch', '--unified=0', '--grep=Ship-', 'main');
      expect(commits).toContain('Revert');
      const record = await kubectl('get', 'configmap/ship.shop', '--namespace', namespace, '--output=yaml');
      // Git heads a hunk with a line of the user's own.
      const written = [commits.replace(/^@@.*/gm, ''), record, rendered];
      for (const text of [...runs.map(({ all }) => all), ...written]) expect(leaked(text, planted)).toEqual([]);
    });
  });
});
