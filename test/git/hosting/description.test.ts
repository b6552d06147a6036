import fc from 'fast-check';
import { expect, test } from 'vitest';
import { describeChange } from '../../../src/git/pull-requests.js';
import { addSecret } from '../../../src/system/redact.js';

const MESSAGE = 'Deploy shop to staging at 0123456789ab\n\nShip-Format: 1\n';
const pieces = fc.constantFrom(
  '```',
  '`',
  '\n',
  '\r',
  '@team',
  '<b>',
  'fixes #1',
  '[skip ci]',
  'é😀',
  '\u001b',
  'a-secret-word',
  'x'.repeat(900),
);
const text = fc.array(pieces, { maxLength: 40 }).map((parts) => parts.join(''));

test("users' text stays inside its fence and the limit, and holds no secret or instruction", () => {
  addSecret('a-secret-word');
  fc.assert(
    fc.property(text, fc.array(text, { maxLength: 4 }), (diff, changes) => {
      const { body } = describeChange({ message: MESSAGE, isRevert: false, changes, diff }, 3000);
      const outside = body.split('```').filter((_, index) => index % 2 === 0);
      expect(outside.slice(1).join('')).toMatch(/^(\s|### Changes|### Files)*$/);
      expect(Buffer.byteLength(body)).toBeLessThanOrEqual(3000);
      expect(body).not.toMatch(/a-secret-word|#1|\[skip ci\]|\r|\ufffd/);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('a long diff is cut at a line, and says so', () => {
  const { title, body } = describeChange(
    { message: MESSAGE, isRevert: false, changes: [], diff: '+line\n'.repeat(20_000) },
    65_536,
  );
  expect(title).toBe('Deploy shop to staging at 0123456789ab');
  expect(body).toMatch(/\n\+line\n… cut short.*\n```\n$/);
});
