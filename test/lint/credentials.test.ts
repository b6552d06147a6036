import { expect, test } from 'vitest';
import { credentialsIn, redactCredentials } from '../../src/lint/rules/credentials.js';
import { redact } from '../../src/system/redact.js';
import { findingsOf, object } from './sound.js';

const holding = (key, text) => object('v1', 'ConfigMap', 'settings', { data: { [key]: text } });
const token = `ghp_${'x1'.repeat(18)}`;
const pem = (body) => ['BEGIN', 'END'].map((word) => `-----${word} RSA PRIVATE KEY-----`).join(`\n${body}\n`);

test.each([
  ['DB_PASSWORD', 'correct horse', 'correct horse'],
  ['stripeApiKey', 'k-123456789', 'k-123456789'],
  ['SMTP_PASS', '9081726354', '9081726354'],
  ['JWT_SECRET', '$2b$10$abcdefgh', '$2b$10$abcdefgh'],
  ['url', 'amqp://shop:s3cret-one@queue:5672/', 's3cret-one'],
  ['dsn', 'Server=db;Password=s3cret-two;Timeout=3', 's3cret-two'],
  ['app.yaml', 'db:\r\n  password: s3cret-three # rotate\r\n  pool: 4\r\n', 's3cret-three'],
  ['JAVA_OPTS', 'user=shop password=s3cret-five host=db', 's3cret-five'],
  ['app.json', '{"auth": {"token": "s3cret four"}}', 's3cret four'],
  ['hook', `curl -H "Authorization: ${token}"`, token],
  ['key.pem', pem('MIIEowIBAAKCAQEA0123456789'), 'MIIEowIBAAKCAQEA0123456789'],
])('finds the credential in %s, conceals it and does not quote it', async (key, text, secret) => {
  const findings = await findingsOf([holding(key, text)]);
  expect(findings).toMatchObject([{ rule: 'exposed-credential' }]);
  expect(JSON.stringify(findings)).not.toContain(secret);
  redactCredentials([holding(key, text)]);
  expect(redact(`+ ${secret}`)).toBe('+ ***');
});

test.each([
  ['ALLOW_EMPTY_PASSWORD', 'yes'],
  ['DB_PASSWORD', '$(FROM_SECRET)'],
  ['DB_PASSWORD', 'vault:secret/data/db#password'],
  ['DB_PASSWORD', ' '],
  ['TLS_SECRET', 'shop-tls'],
  ['MAX_TOKEN', '4096'],
  ['TOKEN_URL', 'https://login.example.com/token'],
  ['help', 'Your password: choose a long one'],
  ['BYPASS', 'cache'],
  ['url', 'postgres://shop:${PASSWORD}@db/shop'],
  ['run.sh', 'TOKEN=$(cat /run/token)\nPASSWORD="$1"\nSECRET=$secret\ntoken = fetchToken()\n'],
  ['app.yaml', 'password:\n  minLength: 12\nexistingSecret: db-login\ntoken: {{ .Token }}\n'],
])('sees none in %s: %j', (key, text) => {
  expect(credentialsIn(holding(key, text))).toEqual([]);
});
