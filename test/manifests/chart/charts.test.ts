import { chmodSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { delimiter, join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import which from 'which';
import { render } from '../../../src/manifests/render.js';
import { UsageError } from '../../../src/system/errors.js';
import { chart, chartSource, settings } from '../../support/chart.js';
import { sandbox, scratch, uniqueName, withProgram } from '../../support/sandbox.js';
import { release, write } from '../release.js';

const part = chart({ settings: settings() }, 'settings: {level: one}', { folder: 'part', name: 'part' });
const levels = async (input) => (await render(input)).map(({ object }) => object.data.level);

withProgram('helm')('charts', () => {
  const published = scratch();
  const server = createServer(({ url, headers }, response) => {
    if (url.startsWith('/private') && headers.authorization !== `Basic ${btoa('ci:open-sesame')}`)
      return response.writeHead(401).end();
    response.end(readFileSync(join(published, url.split('/').at(-1))));
  });
  const oci = `oci://${sandbox.registry}/${uniqueName('charts')}`;
  let http;

  beforeAll(async () => {
    const helm = (...args) => execa('helm', args, { cwd: write(published, part) });
    await helm('package', 'part');
    await Promise.all([helm('repo', 'index', '.'), helm('push', 'part-1.0.0.tgz', oci, '--plain-http')]);
    await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
    http = `http://127.0.0.1:${server.address().port}`;
  });
  afterAll(() => void server.close());

  test('come from an archive or a registry, with values files in order and set last', async () => {
    const files = { 'a.yaml': 'settings: {level: a}', 'b.yaml': 'settings: {level: b}' };
    const from = (source) => levels(release(files, chartSource(source)));
    expect(await from({ chart: join(published, 'part-1.0.0.tgz'), values: ['a.yaml', 'b.yaml'] })).toEqual(['b']);
    expect(await from({ chart: `${oci}/part:1.0.0`, values: ['a.yaml'], set: { 'settings.level': 'x,y=z' } })).toEqual([
      'x,y=z',
    ]);
  });

  test('come from a repository, with neither its login nor set on a command line', async () => {
    const spy = write(scratch(), { helm: `#!/bin/sh\necho "$@" >> "$0.log"\nexec ${await which('helm')} "$@"\n` });
    chmodSync(join(spy, 'helm'), 0o755);
    vi.stubEnv('PATH', spy + delimiter + process.env.PATH);
    const repository = `${http.replace('//', '//ci:open-sesame@')}/private`;
    const source = { chart: { repository, name: 'part', version: '^1' }, set: { 'settings.level': 'open-sesame' } };
    expect(await levels(release({}, chartSource(source))).finally(vi.unstubAllEnvs)).toEqual(['open-sesame']);
    const commands = readFileSync(join(spy, 'helm.log'), 'utf8');
    expect(commands).toContain('template');
    expect(commands).not.toContain('sesame');
  });

  test("get their dependencies built, and not in the user's folder", async () => {
    const more = `dependencies: [{name: part, version: 1.0.0, repository: "${http}"}]`;
    const input = release(chart({}, 'part: {settings: {level: two}}', { more }), chartSource());
    expect(await render(input)).toMatchObject([
      { object: { data: { level: 'two' } }, file: 'chart/charts/part/templates/settings.yaml' },
    ]);
    expect(readdirSync(join(input.dir, 'chart'))).toEqual(['Chart.yaml', 'values.yaml']);
  });

  test('that do not exist are named', async () => {
    const input = release({}, chartSource({ chart: { repository: http, name: 'part', version: '9.9.9' } }));
    await expect(render(input)).rejects.toMatchObject({
      failure: { reason: 'ChartUnavailable', message: expect.stringContaining('9.9.9') },
    });
  });

  test.each([
    [
      'a broken template',
      chart({ a: '{{ .Values.a.b }}' }),
      {},
      { reason: 'RenderFailed', message: expect.stringMatching(/a.yaml:1.*nil pointer/) },
    ],
    [
      'a misspelt values file',
      { ...chart({}), 'test.yaml': '' },
      { values: ['tset.yaml'] },
      { remedy: 'Did you mean "test.yaml"?' },
    ],
    ['values that are a list', { ...chart({}), 'a.yaml': '- a' }, { values: ['a.yaml'] }, { file: 'a.yaml', line: 1 }],
    ['a folder that is no chart', { 'chart/a': '' }, {}, { reason: 'NotAChart' }],
    ['a file that is no chart', { chart: 'text' }, {}, { reason: 'NotAChart' }],
  ])('with %s are refused', async (_name, files, source, failure) => {
    const error = await render(release(files, chartSource(source))).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UsageError);
    expect(error.failure).toMatchObject(failure);
  });
});
