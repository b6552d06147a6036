import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { redact } from '../../src/system/redact.js';
import { APP, folder, git, inputs, MANIFEST, open, published, push, write } from './repositories.js';

const PASSWORD = 'pass-for-the-test';
const BASIC = Buffer.from(`ci:${PASSWORD}`).toString('base64');

/** A shallow clone of a remote that Git's own HTTP backend serves, behind a login. */
async function behindLogin() {
  const { dir, remote, clone, first } = published();
  push(dir, { [APP]: `${MANIFEST}# later\n` });
  const server = createServer(async (request, response) => {
    if (String(request.headersDistinct.authorization) !== `Basic ${BASIC}`)
      return response.writeHead(401, { 'www-authenticate': 'Basic realm="test"' }).end();
    const [path, query = ''] = String(request.url).split('?');
    const env = {
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: remote,
      GIT_HTTP_EXPORT_ALL: '1',
      GIT_PROTOCOL: String(request.headers['git-protocol'] ?? ''),
      REMOTE_USER: 'ci',
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers['content-type'],
      PATH_INFO: path,
      QUERY_STRING: query,
    };
    const backend = spawn('git', ['http-backend'], { env });
    request.pipe(backend.stdin.on('error', () => {}));
    const output = Buffer.concat(await backend.stdout.toArray());
    const type = /Content-Type: (.*)\r/.exec(output.toString())?.[1];
    response.writeHead(200, { 'content-type': type }).end(output.subarray(output.indexOf('\r\n\r\n') + 4));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  const ci = clone('--depth=1');
  const host = `127.0.0.1:${server.address().port}`;
  git(ci, 'remote', 'set-url', 'origin', `http://${host}/`);
  return { ci, host, remote, first };
}

const HEADER = `AUTHORIZATION: Basic ${BASIC}`;

test.each([
  [
    'a file included for this clone alone',
    (ci) => {
      const tools = folder();
      write(tools, { login: `[http]\nextraheader = ${HEADER}\n` });
      git(ci, 'config', `includeIf.gitdir:${ci}/.git.path`, join(tools, 'login'));
    },
  ],
  ['the global settings', (ci) => git(ci, 'config', '--global', 'http.extraheader', HEADER)],
  [
    'settings in the environment',
    () => {
      vi.stubEnv('GIT_CONFIG_COUNT', '1');
      vi.stubEnv('GIT_CONFIG_KEY_0', 'credential.helper');
      vi.stubEnv('GIT_CONFIG_VALUE_0', `!echo username=ci; echo password=${PASSWORD}; :`);
    },
  ],
  [
    'GIT_ASKPASS',
    () => {
      const tools = folder();
      write(tools, { ask: `#!/bin/sh\ncase "$1" in Username*) echo ci;; *) echo ${PASSWORD};; esac` }, 0o755);
      vi.stubEnv('GIT_ASKPASS', join(tools, 'ask'));
    },
  ],
])('deepens and pushes with a login from %s', async (_, logIn) => {
  const { ci, remote, first } = await behindLogin();
  logIn(ci);
  const { source, deploy } = await open(ci);
  expect(await source.lastChange(inputs(ci))).toEqual({ sha: first, exact: true });
  expect(await deploy()).toBe(git(remote, 'rev-parse', 'main'));
});

test('GIT_SSH_COMMAND is used', async () => {
  const { dir, remote } = published();
  const tools = folder();
  write(tools, { connect: '#!/bin/sh\nfor last; do :; done\nexec sh -c "$last"' }, 0o755);
  vi.stubEnv('GIT_SSH_COMMAND', join(tools, 'connect'));
  vi.stubEnv('GIT_SSH_VARIANT', 'simple');
  git(dir, 'remote', 'set-url', 'origin', `git@host.invalid:${remote}`);
  expect(await (await open(dir)).deploy()).toBe(git(remote, 'rev-parse', 'main'));
});

test.each(['', 'ci:wrong%40password@', 'a-token-given-as-the-user-name@'])(
  'the login "%s" fails without a prompt, and is in no output',
  async (login) => {
    const { ci, host } = await behindLogin();
    git(ci, 'remote', 'set-url', 'origin', `http://${login}${host}/`);
    const { source, branch } = await open(ci);
    const { failure } = await branch.obstacles().catch((error) => error);
    expect(failure.reason).toBe('RemoteUnreachable');
    expect(JSON.stringify(failure)).not.toMatch(/wrong|a-token/);
    expect((await source.state()).url).toBe(`http://${host}/`);
  },
);

test("a header's token is concealed once the repository is open", async () => {
  const { dir } = published();
  git(dir, 'config', 'http.extraheader', 'Authorization: Bearer token-in-a-header');
  await open(dir);
  expect(redact('token-in-a-header')).toBe('***');
});

test('a signal ends the wait for a silent remote', async () => {
  const { dir } = published();
  const controller = new AbortController();
  const server = createServer(() => controller.abort(new Error('stopped'))).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  git(dir, 'remote', 'set-url', 'origin', `http://127.0.0.1:${server.address().port}/`);
  await expect((await open(dir)).branch.checkout({ signal: controller.signal })).rejects.toThrow('stopped');
});

test.each([
  ["the header of the job's checkout", HEADER, ''],
  ['its own login, over that header', 'AUTHORIZATION: Basic for-one-repository', `ci:${PASSWORD}@`],
])('a config repository is reached with %s', async (_, header, login) => {
  const { ci, host, remote } = await behindLogin();
  git(ci, 'config', `http.http://${host}/.extraheader`, header);
  const trace = join(folder(), 'commands');
  vi.stubEnv('GIT_TRACE', trace);
  const sha = await (await open(ci, { repository: `http://${login}${host}/` })).deploy();
  expect(git(remote, 'rev-parse', 'main')).toBe(sha);
  expect(readFileSync(trace, 'utf8')).toMatch(/remote-http/);
  expect(readFileSync(trace, 'utf8')).not.toContain(PASSWORD);
});
