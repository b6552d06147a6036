import { Readable } from 'node:stream';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { redactValues } from '../../src/manifests/chart/values.js';
import { diffFiles } from '../../src/manifests/diff.js';
import { redactSecretValues } from '../../src/manifests/secrets.js';
import { readLines } from '../../src/system/process.js';
import { addSecret, LONGEST_LINE, redact, redactLog, redactVariables } from '../../src/system/redact.js';
import { StringSet } from '../../src/system/secrets/string-set.js';
import { FORMS, HOLDERS, leaked, passwords } from '../report/secret-forms.js';

describe('a password', () => {
  it.each(Object.keys(HOLDERS))('in a Secret as %s is masked in every form, whatever comes before it', (holder) => {
    const property = fc.property(passwords, fc.nat(60), (secret, margin) => {
      redactSecretValues({ stringData: { key: HOLDERS[holder](secret.value) } });
      for (const [name, form] of Object.entries(FORMS)) {
        const printed = form(`${'.'.repeat(margin)}${secret.value}\n`);
        expect(leaked(printed, [secret]), name).not.toEqual([]);
        expect(leaked(redact(printed), [secret]), name).toEqual([]);
        expect(leaked(printed.split('\n').map(redactLog).join('\n'), [secret]), name).toEqual([]);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 40, endOnFailure: true });
  });

  it.each([
    [
      'SLACK_WEBHOOK_URL',
      'https://chat.example.com/T01/q7Zk2mVw9xRt4LpN',
      'POST /T01/q7Zk2mVw9xRt4LpN',
      'POST /T01/***',
    ],
    ['CHAT', 'https://hooks.slack.com/services/T01/B02/a7Zk2mVw9xRt4LpN', 'B02/a7Zk2mVw9xRt4LpN', 'B02/***'],
    ['DATABASE_URL', 'postgres://shop:in-the-url@db/shop', 'db refused in-the-url', 'db refused ***'],
    ['CI_COMMIT_MESSAGE', 'Fix the token: refresh', 'refresh', 'refresh'],
  ])('in the variable %s leaves %4$s', (name, value, printed, shown) => {
    redactVariables({ [name]: value });
    expect(redactLog(printed)).toBe(shown);
  });

  it("is masked under a secret-looking key of Helm's values, and a Secret's name is not", () => {
    const hidden = { db: { password: 'values-one' }, env: [{ name: 'API_TOKEN', value: 'values-two' }] };
    const names = { existingSecret: 'db-login2', secret: 'shop-keys', secretKey: 'admin-login', secretName: 'own-tls' };
    redactValues({ ...hidden, ...names, oidc: { clientSecret: 'values-three' }, webhook: 'http://hooks/deployed' });
    expect(redact('values-one values-two values-three')).toBe('*** *** ***');
    const plain = `${Object.values(names).join(' ')} http://hooks/deployed`;
    expect(redact(plain)).toBe(plain);
  });

  it.each([
    ['# password: an-old-one', '# password: ***'],
    ['args: [--db-password=in-a-flag, -v]', 'args: [--db-password=***, -v]'],
    ['adminPassword: a&b;c', 'adminPassword: ***'],
    ['password: pass', 'password: ***'],
    ['secretKey: DB_PASSWORD', 'secretKey: DB_PASSWORD'],
    ['automountServiceAccountToken: false', 'automountServiceAccountToken: false'],
  ])('that only a diff shows turns %j into %j', (line, shown) => {
    expect(diffFiles([{ path: 'a.yaml', before: `${line}\na: 1\n`, after: `${line}\na: 2\n` }])).toContain(
      ` ${shown}\n`,
    );
  });
});

describe('ordinary output', () => {
  const certificate = (body) => `-----BEGIN CERTIFICATE-----\n${body.repeat(16)}\n-----END CERTIFICATE-----\n`;
  const file = 'server:\n  enabled: true\n  host: orders-database-primary\n';
  for (const value of ['true', 'production', 'localhost', 'postgres', file, certificate('MIIa')]) addSecret(value);

  it.each([
    'ready: true in production on localhost',
    'image: postgres:16',
    'server:\n  enabled: true',
    'cannot reach orders-database-primary',
    certificate('MIIb'),
    `caBundle: ${btoa(certificate('MIIb'))}`,
    String.raw`100% of C:\new &amp; 'it''s' %ff%c3 &#xfffff;`,
  ])('stays: %j', (text) => expect(redact(text)).toBe(text));

  it('loses a common word only where that is the password', () => {
    expect(redact('user: postgres, password: postgres')).toBe('user: postgres, password: ***');
  });
});

it('a set of strings finds what searching for each finds', () => {
  const text = (minLength, maxLength) => fc.string({ unit: fc.constantFrom('a', 'b', 'A'), minLength, maxLength });
  const property = fc.property(fc.uniqueArray(text(3, 5)), text(20, 40), (members, within) => {
    const set = new StringSet(3);
    for (const member of members) set.add(member);
    const each = members.flatMap((one) =>
      [...within].flatMap((_, at) => (within.startsWith(one, at) ? [[at, at + one.length]] : [])),
    );
    expect(set.find(within).sort()).toEqual(each.sort());
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

describe("a program's lines", () => {
  async function linesOf(chunks) {
    const [input, lines] = [Readable.from(chunks), [] as string[]];
    readLines(input, (line) => lines.push(line));
    await new Promise((resolve) => input.on('end', resolve));
    return lines;
  }

  it('are the same wherever its writes end', async () => {
    const bytes = Buffer.from('é\r\n\nb\rc€');
    for (let at = 1; at < bytes.length; at++)
      expect(await linesOf([bytes.subarray(0, at), bytes.subarray(at)])).toEqual(['é', '', 'b', 'c€']);
  });

  it('are cut, also past the length of a string', async () => {
    const [long, next] = await linesOf([...Array(600).fill(Buffer.alloc(1 << 20, 'x')), Buffer.from('\nnext')]);
    expect([long.length <= LONGEST_LINE, long.slice(-13), next]).toEqual([true, 'x… (line cut)', 'next']);
  });

  it('are never cut through a secret', () => {
    addSecret('Qacross-the-cut');
    for (let margin = LONGEST_LINE - 40; margin < LONGEST_LINE; margin++)
      expect(redactLog(`${' '.repeat(margin)}Qacross-the-cut${' '.repeat(99)}`)).not.toContain('Q');
  });
});
