import fc from 'fast-check';
import { expect, test } from 'vitest';
import { columns, hanging } from '../../src/report/layout.js';

test('a last cell is wrapped in its column, or goes below its row', () => {
  const rows = [['Deployment/api', 'failing', '0 of 2 pods are ready, and one is starting']];
  expect(columns(rows, { width: 50 })).toEqual([
    'Deployment/api  failing  0 of 2 pods are ready,\n                         and one is starting',
  ]);
  expect(columns(rows, { width: 30 })).toEqual([
    'Deployment/api  failing\n  0 of 2 pods are ready, and\n  one is starting',
  ]);
});

test('a table that cannot fit becomes a list', () => {
  const rows = [
    ['ENVIRONMENT', 'HEALTH', 'HOLD', 'COMMIT'],
    ['staging', 'healthy', '', 'c755682'],
  ];
  expect(columns(rows, { width: 24, hasHeader: true })).toEqual(['staging: HEALTH healthy;\n  COMMIT c755682']);
});

test('wrapping keeps every word, and only a single word is ever too wide', () => {
  const words = fc.array(fc.stringMatching(/^[a-z]{1,40}$/), { minLength: 1, maxLength: 30 });
  fc.assert(
    fc.property(words, fc.integer({ min: 10, max: 120 }), (all, width) => {
      for (const text of [hanging(`  ab ${all.join(' ')}`, width), ...columns([['ab', all.join(' ')]], { width })]) {
        expect(text.trim().split(/\s+/)).toEqual(['ab', ...all]);
        expect(text.split('\n').filter((line) => line.length > width && line.trim().includes(' '))).toEqual([]);
      }
    }),
  );
});
