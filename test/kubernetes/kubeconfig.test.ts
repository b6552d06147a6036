import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { findTarget } from '../../src/kubernetes/client/target.js';
import { UsageError } from '../../src/system/errors.js';
import { scratch } from '../support/sandbox.js';

const PEM = '-----BEGIN CERTIFICATE-----\n';

function folder(files) {
  const dir = scratch();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  }
  return dir;
}

const config = (name, cluster = `server: https://${name}.invalid`) => `current-context: ${name}
preferences: null
clusters:
- name: shared
  cluster: { ${cluster} }
users:
- name: ${name}
  user: { token: hunter2-${name}, exec: null }
contexts:
- name: ${name}
  context: { cluster: shared, user: ${name}, namespace: in-${name} }
`;

function failureOf(...args) {
  try {
    findTarget(...args);
  } catch (error) {
    expect(error).toBeInstanceOf(UsageError);
    expect(JSON.stringify(error.failure)).not.toContain('hunter2');
    return error.failure;
  }
}

test('the first file wins, missing and empty ones are skipped, and paths are relative to their own file', () => {
  const first = config('first', 'server: https://first.invalid/k8s/, certificate-authority: ca.pem');
  const dir = folder({ empty: '', 'a/config': first, 'a/ca.pem': PEM, 'b/config': config('second') });
  const KUBECONFIG = ['missing', 'empty', 'a/config', 'b/config'].map((name) => join(dir, name)).join(delimiter);
  const server = 'https://first.invalid/k8s';
  expect(findTarget({}, { KUBECONFIG }).identity).toEqual({ context: 'first', server, namespace: 'in-first' });
  expect(findTarget({ context: 'second' }, { KUBECONFIG })).toMatchObject({
    identity: { server, namespace: 'in-second' },
    ca: PEM,
    user: { token: 'hunter2-second' },
  });
  expect(findTarget({ kubeconfig: join(dir, 'b/config') }, { KUBECONFIG }).url.host).toBe('second.invalid');
});

test.each([
  ['CRLF and a BOM', `\uFEFF${config('a').replaceAll('\n', '\r\n')}`],
  ['UTF-16', Buffer.from(`\uFEFF${config('a')}`, 'utf16le')],
  ['document markers', `---\n${config('a')}---\n`],
])('reads ~/.kube/config with %s', (_, content) => {
  expect(findTarget({}, { HOME: folder({ '.kube/config': content }) }).identity.namespace).toBe('in-a');
});

test.each([
  [config('a').replace('hunter2-a,', '"hunter2-a,'), {}, { message: 'The kubeconfig is not valid YAML' }],
  [config('a').replace('hunter2-a', '[hunter2-a]'), {}, { message: /users.0.user.token/, line: 8 }],
  [btoa(config('a')), {}, { remedy: /base64/ }],
  ['', {}, { reason: 'NoKubeconfig' }],
  [config('staging'), { context: 'stagign' }, { remedy: 'Did you mean "staging"?' }],
  [config('a').replace('current-context: a', ''), {}, { message: /no current context/ }],
  [config('a').replace('user: a,', 'user: b,'), {}, { message: /the user "b"/ }],
  [config('a', ''), {}, { message: /no usable server/ }],
  [config('a', 'server: x, certificate-authority: gone.pem'), {}, { message: /gone.pem, which does not exist/ }],
  [config('a', 'server: x, certificate-authority-data: AAAA'), {}, { message: /not a PEM/ }],
  [config('a', 'server: x, proxy-url: "socks5://me:hunter2@x"'), {}, { reason: 'InvalidProxy' }],
])('explains a faulty kubeconfig (%#)', (content, choice, expected) => {
  const failure = failureOf({ kubeconfig: join(folder({ config: content }), 'config'), ...choice }, {});
  for (const [field, value] of Object.entries(expected))
    expect(String(failure[field])).toMatch(value instanceof RegExp ? value : String(value));
});

test('no kubeconfig is an error, which does not repeat contents given for a path', () => {
  expect(failureOf({}, { HOME: scratch() }).reason).toBe('NoKubeconfig');
  expect(failureOf({}, { KUBECONFIG: config('a') }).message).toContain('by its contents');
});

test("uses the pod's account only where nothing else was asked for", () => {
  const account = folder({ token: 'x', 'ca.crt': PEM, namespace: 'ci\n' });
  const env = { HOME: scratch(), KUBERNETES_SERVICE_HOST: '::1', KUBERNETES_SERVICE_PORT: '6443' };
  const identity = { context: 'in-cluster', server: 'https://[::1]:6443', namespace: 'ci' };
  expect(findTarget({}, env, account)).toMatchObject({ identity, ca: PEM, user: { tokenFile: 'token' } });
  expect(failureOf({ context: 'production' }, env, account).reason).toBe('NoKubeconfig');
  expect(failureOf({ kubeconfig: join(account, 'missing') }, env, account).reason).toBe('NoKubeconfig');
});

test('keeps credentials from a plain HTTP server', () => {
  const HOME = folder({ '.kube/config': config('a', 'server: http://127.0.0.1:8001') });
  expect(findTarget({}, { HOME }).user.token).toBeUndefined();
});
