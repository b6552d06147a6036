import { expect, test } from 'vitest';
import { rateLimitMs, refusal } from '../../../src/git/hosting/errors.js';
import { addressOf, tokenAdvice, tokenFor } from '../../../src/git/hosting/servers.js';
import { redact } from '../../../src/system/redact.js';

const GITHUB = 'https://api.github.com';
const ACTIONS = { GITHUB_ACTIONS: 'true', GITHUB_SERVER_URL: 'https://github.com', GITHUB_API_URL: GITHUB };
const ENTERPRISE = { ...ACTIONS, GITHUB_SERVER_URL: 'https://g.test', GITHUB_API_URL: 'https://g.test/api/v3' };
const GITEA = { ...ENTERPRISE, GITEA_ACTIONS: 'true', GITHUB_API_URL: 'https://g.test/api/v1' };
const GITLAB = { GITLAB_CI: 'true', CI_SERVER_URL: 'https://g.test/lab', CI_API_V4_URL: 'https://g.test/lab/api/v4' };

test.each([
  ['git@github.com:shop/config.git', {}, {}, `github ${GITHUB} shop/config`],
  ['ssh://git@ssh.github.com:443/shop/config', {}, {}, `github ${GITHUB} shop/config`],
  ['https://github.com/shop/config.git/', {}, GITEA, `github ${GITHUB} shop/config`],
  ['https://shop.ghe.com/shop/config', {}, {}, 'github https://api.shop.ghe.com shop/config'],
  ['git@g.test:shop/config.git', {}, ENTERPRISE, 'github https://g.test/api/v3 shop/config'],
  ['https://g.test/shop/config', {}, GITEA, 'gitea https://g.test/api/v1 shop/config'],
  ['git@gitlab.com:a/b/c.git', {}, {}, 'gitlab https://gitlab.com/api/v4 a/b/c'],
  ['https://g.test/lab/a/b/c.git', {}, GITLAB, 'gitlab https://g.test/lab/api/v4 a/b/c'],
  ['ssh://git@g.test:2222/lab/b.git', {}, GITLAB, 'gitlab https://g.test/lab/api/v4 lab/b'],
  ['http://g.test:3000/a/b', { forge: 'gitea' }, {}, 'gitea http://g.test:3000/api/v1 a/b'],
  ['git@g.test:a/b', {}, { GITEA_HOST: 'http://g.test:3000' }, 'gitea http://g.test:3000/api/v1 a/b'],
  [
    'https://g.test/t/a/b',
    { forge: 'gitea', api: 'https://g.test/t/api/v1/' },
    {},
    'gitea https://g.test/t/api/v1 a/b',
  ],
])('finds the forge of %s', (remote, given, env, expected) => {
  expect(Object.values(addressOf(remote, given, env)).join(' ')).toBe(expected);
});

test.each([
  '/srv/config.git',
  'C:\\config',
  'file:///a/b',
  'https://g.test/a/b',
  'https://github.com/a',
  'https://github.com.g.test/a/b',
])('does not guess the forge of %s', (remote) =>
  expect(() => addressOf(remote, {}, {})).toThrow(
    expect.objectContaining({ failure: expect.objectContaining({ reason: 'UnknownForge' }) }),
  ),
);

const NAMES = ['GH_TOKEN', 'GITHUB_TOKEN', 'GH_ENTERPRISE_TOKEN', 'GITLAB_TOKEN', 'GITEA_TOKEN'];
const ALL = Object.fromEntries(NAMES.map((name) => [name, `value of ${name}\n`]));

test.each([
  ['github', GITHUB, {}, 'GH_TOKEN'],
  ['github', GITHUB, { ...ACTIONS, GH_TOKEN: '' }, 'GITHUB_TOKEN'],
  ['github', GITHUB, { ...GITEA, GH_TOKEN: '' }, undefined],
  ['github', GITHUB, { ...ENTERPRISE, GH_TOKEN: '' }, undefined],
  ['github', 'http://api.github.com', {}, undefined],
  ['github', 'https://g.test/api/v3', ACTIONS, undefined],
  ['github', 'https://g.test/api/v3', { GH_HOST: 'g.test' }, 'GH_ENTERPRISE_TOKEN'],
  ['github', 'https://g.test/api/v3', { ...ENTERPRISE, GH_ENTERPRISE_TOKEN: '' }, 'GITHUB_TOKEN'],
  ['github', 'https://api.other.ghe.com', {}, undefined],
  ['gitlab', 'https://gitlab.com/api/v4', {}, 'GITLAB_TOKEN'],
  ['gitlab', 'https://gitlab.com/api/v4', GITLAB, undefined],
  ['gitlab', 'https://g.test/api/v4', {}, undefined],
  ['gitlab', 'https://g.test/lab/api/v4', GITLAB, 'GITLAB_TOKEN'],
  ['gitea', 'https://g.test/api/v1', { ...GITEA, GITEA_TOKEN: '' }, 'GITHUB_TOKEN'],
  ['gitea', 'https://g.test:8443/api/v1', GITEA, undefined],
  ['gitea', 'http://g.test/api/v1', { GITEA_HOST: 'g.test' }, undefined],
  ['gitea', 'http://g.test/api/v1', { GITEA_HOST: 'http://g.test' }, 'GITEA_TOKEN'],
])('a token goes only to the forge that it belongs to: %s at %s, %#', (kind, api, env, name) => {
  const address = { kind, api, repository: 'a/b' };
  const token = tokenFor(address, { ...ALL, ...env });
  expect(token).toBe(name && `value of ${name}`);
  if (token) expect(redact(token)).toBe('***');
  else {
    // The advice, followed, must work.
    const [, variable, host, value] = /^Set (\w+)(?:, and (\w+)=(.+))?$/.exec(tokenAdvice(address, env));
    if (!api.startsWith('http://api.'))
      expect(tokenFor(address, { ...env, [variable]: 'advised', [host]: value })).toBe('advised');
  }
});

const date = 'Thu, 01 Jan 1970 00:16:40 GMT';

test.each([
  [403, { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': '1007', date }, '', 7000],
  [429, { 'ratelimit-remaining': '0', 'ratelimit-reset': '1003', date }, '', 3000],
  [403, { 'retry-after': '9', 'x-ratelimit-remaining': '12' }, '', 9000],
  [403, {}, 'You have exceeded a secondary rate limit', 60_000],
  [429, {}, '', 60_000],
  [403, { 'x-ratelimit-remaining': '12' }, 'Resource not accessible', undefined],
  [404, { 'x-ratelimit-remaining': '0' }, '', undefined],
])('tells a rate limit from a refusal: %i %j', (status, headers, text, ms) => {
  expect(rateLimitMs({ status, headers, text })).toBe(ms);
});

test("names the setting that keeps a job's own token from opening a pull request", () => {
  const address = { kind: 'github', api: 'https://github.test/api/v3', repository: 'shop/api' };
  const text = '{"message":"GitHub Actions is not permitted to create or approve pull requests."}';
  const { failure } = refusal(address, 'open a pull request', { status: 403, headers: {}, text });
  expect(failure).toMatchObject({ reason: 'HostDenied', remedy: expect.stringContaining('Settings > Actions') });
});
