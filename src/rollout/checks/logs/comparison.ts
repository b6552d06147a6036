/** What one container printed in `seconds`. */
export type Count = { seconds: number; lines: number; matches: number };

/** By pod. */
export type Counts = Record<string, Count>;

/** The same `SLOT_MS` on both sides, so that trouble which they share counts against neither. */
export type Slot = { old: Counts; new: Counts };

export type Comparison = {
  /** `unclear`: it looks worse, and that is not proven. */
  result: 'worse' | 'not-worse' | 'unclear' | 'too-little';
  old: Count;
  new: Count;
};

export const SLOT_MS = 2000;
/** What a pod prints this soon after it is ready is not counted. */
export const WARM_UP_MS = 5000;

// The test is between these two: new pods match at most SAME times as often as old ones, or WORSE times.
const SAME = 1.5;
const WORSE = 8;
const FALSE_ALARMS = 0.01;
// Errors come in clusters, so a slot counts as so many at most, and adds so much evidence at most.
const MOST_MATCHES = 8;
const MOST_EVIDENCE = 2;
const BURST_SLOTS = 3;
const ROUND_SLOTS = 15;
const LEAST_SLOTS = 5;
const ENOUGH_LINES = 50;
const MOST_EXTRA_TRAFFIC = 10;

export const sumOf = (counts: readonly Count[]): Count => ({
  seconds: counts.reduce((sum, { seconds }) => sum + seconds, 0),
  lines: counts.reduce((sum, { lines }) => sum + lines, 0),
  matches: counts.reduce((sum, { matches }) => sum + matches, 0),
});

/**
 * A sequential probability ratio test on which side each matching line came from. It may be read after every slot.
 * It starts anew each round, at a higher threshold, so that a good start does not hide a bad end.
 */
export function compare(slots: readonly Slot[]): Comparison {
  const [olds, news] = [slots.map((slot) => slot.old), slots.map((slot) => slot.new)];
  // One noisy pod neither condemns the new pods, nor excuses them.
  const old = without(noisiest(olds, true), olds);
  const fresh = without(noisiest(news, false), news);
  const total = { old: sumOf(old), new: sumOf(fresh) };
  const otherRate = ({ lines, matches, seconds }: Count) => (lines - matches + 1) / (seconds || 1);
  // More traffic excuses more errors. Less is not held against a release, which may just print less.
  const traffic = Math.min(MOST_EXTRA_TRAFFIC, Math.max(1, otherRate(total.new) / otherRate(total.old)));
  const evidence = fresh.map((count, index) => evidenceOf(count, old[index], traffic));

  let looksWorse = false;
  for (let round = 0; round * ROUND_SLOTS < evidence.length; round++) {
    const since = evidence.slice(round * ROUND_SLOTS);
    const penalty = Math.log((round + 1) * (round + 2));
    if (reachesWithoutBursts(since, penalty - Math.log(FALSE_ALARMS))) return { result: 'worse', ...total };
    looksWorse ||= sum(since) >= penalty;
  }
  if (looksWorse) return { result: 'unclear', ...total };
  // Where hardly a line matches there is no evidence either way, and that is good news.
  const { lines, matches } = total.new;
  const isFine = sum(evidence) <= Math.log(FALSE_ALARMS) || matches <= lines / ENOUGH_LINES;
  return { result: isFine && lines >= ENOUGH_LINES && total.old.seconds > 0 ? 'not-worse' : 'too-little', ...total };
}

/** Whether it is worth looking on, for `leftMs` at most, once the time that was asked for is over. */
export function isOpen({ result, new: { lines } }: Comparison, slots: number, leftMs: number): boolean {
  if (leftMs <= 0) return false;
  if (result === 'unclear' || slots < LEAST_SLOTS) return true;
  return result === 'too-little' && lines + (lines / slots) * (leftMs / SLOT_MS) >= ENOUGH_LINES;
}

/** Stands for old pods that are gone, in each slot. One match is added, as a short past may have missed them all. */
export function slotOfPast(past: Counts): Counts {
  const all = sumOf(Object.values(past));
  const seconds = SLOT_MS / 1000;
  return Object.fromEntries(
    Object.entries(past).map(([pod, count]) => {
      const [share, added] = [seconds / count.seconds, seconds / all.seconds];
      return [pod, { seconds, lines: count.lines * share + added, matches: count.matches * share + added }];
    }),
  );
}

/** The usual rate in one pod's past, without its bursts. */
export function usualOf(slots: readonly Count[]): Count {
  const median = slots.map(({ matches }) => matches).sort((a, b) => a - b)[slots.length >> 1] ?? 0;
  return sumOf(slots.filter(({ matches }) => matches <= 3 * median + 3));
}

function evidenceOf(fresh: Count, old: Count | undefined, traffic: number): number {
  if (!old?.seconds || !fresh.seconds) return 0;
  const odds = (traffic * fresh.seconds) / old.seconds;
  const matches = fresh.matches + old.matches;
  const ratio = fresh.matches * Math.log(WORSE / SAME) - matches * Math.log((1 + WORSE * odds) / (1 + SAME * odds));
  return Math.max(-MOST_EVIDENCE / 2, Math.min(MOST_EVIDENCE, ratio * Math.min(1, MOST_MATCHES / matches)));
}

const sum = (numbers: readonly number[]) => numbers.reduce((total, one) => total + one, 0);

/** Leaves out the worst few seconds, once for each round. */
function reachesWithoutBursts(evidence: readonly number[], threshold: number): boolean {
  const left = [...evidence];
  for (let bursts = Math.ceil(left.length / ROUND_SLOTS); bursts > 0 && sum(left) >= threshold; bursts--) {
    const sums = left.map((_, start) => sum(left.slice(start, start + BURST_SLOTS)));
    const worst = sums.indexOf(Math.max(...sums));
    left.fill(0, worst, worst + BURST_SLOTS);
  }
  return sum(left) >= threshold;
}

/** The pod with the most matches, where there are others. */
function noisiest(slots: readonly Counts[], onlyOutlier: boolean): string | undefined {
  const pods = [...new Set(slots.flatMap((counts) => Object.keys(counts)))];
  const [first, ...rest] = pods
    .map((pod) => ({ pod, ...sumOf(slots.flatMap((counts) => counts[pod] ?? [])) }))
    .sort((a, b) => b.matches - a.matches);
  const others = sumOf(rest);
  if (!first || others.seconds === 0) return undefined;
  const expected = (others.matches / others.seconds) * first.seconds;
  return !onlyOutlier || first.matches > 3 * expected + 5 ? first.pod : undefined;
}

const without = (left: string | undefined, slots: readonly Counts[]) =>
  slots.map((counts) => sumOf(Object.entries(counts).flatMap(([pod, count]) => (pod === left ? [] : count))));
