import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { compare } from '../../../src/rollout/checks/logs/comparison.js';
import { exhaustive } from '../../support/sandbox.js';
import { percentOf } from './simulation.js';

const RUNS = exhaustive ? 2000 : 200;
const isWorse = ({ result }) => result === 'worse';
const withinAMinute = (ending) => isWorse(ending) && ending.time <= 60;

const COLUMNS = {
  falseAlarms: (rate) => percentOf(RUNS, { rate, seconds: 120 }, isWorse),
  undecided: (rate) => percentOf(RUNS, { rate, seconds: 30 }, ({ result }) => !/worse/.test(result)),
  tenfold: (rate) => percentOf(RUNS, { rate, rise: 10, seconds: 30 }, withinAMinute),
  passed: (rate) => percentOf(RUNS, { rate, rise: 10, seconds: 30 }, ({ result }) => result === 'not-worse'),
  fiftyfold: (rate) => percentOf(RUNS, { rate, rise: 50, seconds: 30 }, withinAMinute),
};

test.runIf(!exhaustive)(
  'equal releases raise under 1% false alarms, and a tenfold rise is caught within a minute',
  () => {
    expect(COLUMNS.falseAlarms(20)).toBeLessThan(1);
    expect(COLUMNS.tenfold(20)).toBeGreaterThanOrEqual(95);
  },
);

test.runIf(exhaustive).for([0.1, 1, 5, 20, 100, 1000])('the manual has the figures for %d lines a second', (rate) => {
  const row = Object.values(COLUMNS).map((column) => column(rate));
  const [falseAlarms, , tenfold] = row;
  expect(falseAlarms).toBeLessThan(1);
  if (rate >= 20) expect(tenfold).toBeGreaterThanOrEqual(95);
  const cells = [rate.toLocaleString('en'), ...row.map((percent) => `${percent.toFixed(1)}%`)];
  const page = readFileSync(new URL('../../../docs/guides/canaries.md', import.meta.url), 'utf8');
  expect(page.split('\n').find((line) => line.startsWith(`| ${cells[0]} |`))).toBe(`| ${cells.join(' | ')} |`);
});

/** Each side gives its pods' matches in a slot of 40 lines. */
function resultOf(old, fresh, lines = 40) {
  const counts = (matches) => Object.fromEntries(matches.map((one, pod) => [pod, { seconds: 2, lines, matches: one }]));
  return compare(Array.from({ length: 60 }, (_, slot) => ({ old: counts(old(slot)), new: counts(fresh(slot)) })))
    .result;
}

const during = (from, to) => (slot) => (slot >= from && slot < to ? 20 : 0);

test.for([
  ['a rise in the one new pod', () => [0, 0], () => [5], 'worse'],
  ['a rise that starts late', () => [1, 1], (slot) => [slot < 45 ? 1 : 20], 'worse'],
  ['a rise beside one noisy old pod', () => [30, 0, 0], () => [5], 'worse'],
  ['one noisy new pod of two', () => [0, 0], () => [30, 0], 'not-worse'],
  ['one burst', () => [1, 1], (slot) => [1 + during(9, 12)(slot)], 'not-worse'],
  ['an outage that both sides share', (slot) => [during(5, 40)(slot)], (slot) => [during(5, 40)(slot)], 'not-worse'],
  ['no errors at all', () => [0], () => [0], 'not-worse'],
  ['no old pods', () => [], () => [5], 'too-little'],
] as const)('%s', ([, old, fresh, result]) => expect(resultOf(old, fresh)).toBe(result));

test('pods that print nothing tell nothing, and those that print only errors are still compared', () => {
  expect(
    resultOf(
      () => [0],
      () => [0],
      0,
    ),
  ).toBe('too-little');
  const only = (matches) => ({ pod: { seconds: 2, lines: matches, matches } });
  expect(compare(Array(20).fill({ old: only(1), new: only(10) })).result).toBe('worse');
});
