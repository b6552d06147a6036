import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { grants } from '../../src/kubernetes/client/access.js';
import { refusal, statusOf } from '../../src/kubernetes/client/api-errors.js';
import { linesOf } from '../../src/kubernetes/client/listing.js';
import { worthRetrying } from '../../src/kubernetes/client/retry-policy.js';
import { warningsIn, withoutValuesOf } from '../../src/kubernetes/client/server.js';

const seeded = { seed: 1, numRuns: 100 };
const answer = (status, message = '') => ({ status, message });

test.each([
  [{ code: 'ECONNREFUSED' }, { elapsedMs: 60_000 }, true],
  [{ code: 'ECONNREFUSED' }, { elapsedMs: 100_000 }, false],
  [{ code: 'ETIMEDOUT' }, { elapsedMs: 10_000, answered: false }, false],
  [answer(429), { elapsedMs: 60_000 }, true],
  [answer(503), { elapsedMs: 60_000 }, true],
  [answer(503), { failures: 5, optional: true }, false],
  [answer(500, 'etcdserver: leader changed'), { elapsedMs: 5000 }, true],
  [answer(500, 'failed calling webhook "a": refused'), {}, true],
  [answer(500, 'failed calling webhook "a": refused'), { elapsedMs: 5000 }, false],
  [answer(500, 'etcdserver: request is too large'), {}, false],
  [answer(500), { elapsedMs: 60_000 }, false],
  [answer(500), { elapsedMs: 60_000, sinceDownMs: 3000 }, true],
  [answer(403), {}, false],
  [answer(403), { sinceDownMs: 3000 }, true],
  [answer(409), { sinceDownMs: 3000 }, false],
  [answer(409, 'Operation cannot be fulfilled on resourcequotas "team": the object has been modified'), {}, true],
  [answer(409, 'Operation cannot be fulfilled on configmaps "team": the object has been modified'), {}, false],
  [answer(403, 'secrets "a" is forbidden: status unknown for quota: team, resources: secrets'), {}, true],
  [answer(403, 'secrets "a" is forbidden: status unknown for quota: team'), { elapsedMs: 20_000 }, false],
  [answer(403, 'secrets "a" is forbidden: exceeded quota: team'), {}, false],
])('%j after %j is retried: %s', (failure, attempts, expected) => {
  expect(
    worthRetrying(failure, { failures: 1, elapsedMs: 0, answered: true, sinceDownMs: Infinity, ...attempts }),
  ).toBe(expected);
});

test.each([
  [{ resources: ['pods'] }, {}, true],
  [{ resources: ['pods'] }, { subresource: 'log' }, false],
  [{ resources: ['*/log'] }, { subresource: 'log' }, true],
  [{ resources: ['*'] }, { group: 'apps' }, false],
  [{ resources: ['*'] }, { verb: 'patch' }, false],
  [{ resources: ['pods'], resourceNames: ['one'] }, {}, false],
])('the rule %j grants %j: %s', (rule, access, expected) => {
  expect(
    grants({ verbs: ['get'], apiGroups: [''], ...rule }, { verb: 'get', group: '', resource: 'pods', ...access }),
  ).toBe(expected);
});

test('names the webhook that refused; its words are kept, except about a Secret', () => {
  const message = 'admission webhook "policy.example.com" denied the request: hunter2 is weak';
  const status = statusOf(400, { message, details: { causes: [{ field: 'hunter2', message }] } });
  expect(refusal(status, { action: 'apply' }).failure).toMatchObject({
    reason: 'AdmissionDenied',
    message: `Cannot apply: ${message}`,
  });
  const error = refusal(status, { action: 'apply', secret: true });
  expect(error.message).toContain('policy.example.com');
  expect(JSON.stringify(error)).not.toContain('hunter2');
  expect(withoutValuesOf({ data: { a: btoa('pin') } }, 'pin is short')).toBe('*** is short');
});

test("withholds a Secret's key that has run together with its value", () => {
  const causes = ['data[pin:hunter2]', 'data[pin]'].map((field) => ({ field, reason: 'FieldValueInvalid' }));
  const { message } = refusal(statusOf(422, { details: { causes } }), { action: 'apply', secret: true });
  expect(message).toContain('data[a key that is not valid]: Invalid; data[pin]: Invalid');
});

test('reads any warnings from a joined header', () => {
  const property = fc.property(fc.array(fc.string({ unit: fc.constantFrom(...'a", \\é299-') })), (texts) => {
    const header = texts.map((text) => `299 - "${text.replace(/["\\]/g, '\\$&')}"`).join(', ');
    expect(warningsIn(Buffer.from(header).toString('latin1'))).toEqual(texts);
  });
  fc.assert(property, seeded);
});

test('a watch gives the same whole lines wherever its bytes are split', async () => {
  const line = fc.string({ unit: fc.constantFrom(...'a{é🚢'), minLength: 1 });
  const property = fc.asyncProperty(fc.array(line), fc.integer({ min: 1, max: 9 }), async (lines, size) => {
    const bytes = Buffer.from([...lines, '{"cut'].join('\n'));
    const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
      bytes.subarray(at * size, (at + 1) * size),
    );
    expect(await Readable.from(linesOf(Readable.from(chunks))).toArray()).toEqual(lines);
  });
  await fc.assert(property, seeded);
});
