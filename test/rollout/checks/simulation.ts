import {
  compare,
  isOpen,
  SLOT_MS,
  slotOfPast,
  usualOf,
  WARM_UP_MS,
} from '../../../src/rollout/checks/logs/comparison.js';
import { PAST_LINES, PAST_SECONDS, SLOT_LINES } from '../../../src/rollout/checks/logs/reader.js';

const SLOT = SLOT_MS / 1000;
const USUAL = 0.01;
const LONGEST = 300;

/** The same numbers in [0, 1) for the same seed, and unrelated ones for the next. */
function seeded(seed) {
  let state = Math.imul(seed, 0x9e3779b9);
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  };
}

function poisson(mean, random) {
  const normal = () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
  if (mean > 50) return Math.max(0, Math.round(mean + Math.sqrt(mean) * normal()));
  let count = 0;
  for (let product = random(); product > Math.exp(-mean); product *= random()) count++;
  return count;
}

/** Stretches of one to five seconds, one in `every` seconds on average. */
function bursts(every, random) {
  const all = [];
  for (let at = -PAST_SECONDS; at < LONGEST; ) {
    at -= every * Math.log(1 - random());
    all.push([at, at + 1 + 4 * random()]);
  }
  return all;
}

/** Old and new pods. Without a canary the old ones are read before the rollout. */
const SHAPES = [
  { old: 3, fresh: 1, canary: true },
  { old: 1, fresh: 1, canary: true },
  { old: 5, fresh: 2, canary: true },
  { old: 3, fresh: 3, canary: false },
];

/**
 * One comparison, which starts as the new pods turn ready, and is asked to last `seconds`. Each pod prints about `rate`
 * lines a second. The new ones print errors `rise` times as often.
 */
function simulate(seed, { rate, rise = 1, seconds }) {
  const random = seeded(seed);
  const { old, fresh, canary } = SHAPES[seed % SHAPES.length];
  const shared = bursts(300, random);
  // A noisy pod that is alone on its side cannot be told from its release.
  const eligible = Array.from({ length: old + fresh }, (_, pod) => pod).filter((pod) => (pod < old ? old : fresh) > 1);
  const noisy = random() < 0.5 && eligible[Math.floor(random() * eligible.length)];

  const pods = Array.from({ length: old + fresh }, (_, pod) => {
    const stretches = [...shared, ...bursts(300, random), ...(pod < old ? [] : [[0, 10 * random()]])];
    const own = rate * (0.75 + random() / 2);
    const shareAt = (time) => {
      if (stretches.some(([start, end]) => start <= time && time < end)) return 0.5;
      return Math.max(pod === noisy ? 0.2 : 0, USUAL * (pod >= old ? rise : 1));
    };
    /** As much of the `span` before `end` as `most` lines cover. */
    return (end, span, most) => {
      const seconds = Math.min(span, most / own);
      const steps = Math.ceil(seconds * 2);
      let share = 0;
      for (let step = 0; step < steps; step++) share += shareAt(end - (seconds * (step + 0.5)) / steps) / steps;
      const matches = poisson(own * seconds * share, random);
      return { seconds, matches, lines: matches + poisson(own * seconds * (1 - share), random) };
    };
  });
  const read = (some, ...how) => Object.fromEntries(some.map((pod, index) => [index, pod(...how)]));
  const pastSlots = Array.from(
    { length: Math.ceil(Math.min(PAST_SECONDS, PAST_LINES / rate) / SLOT) },
    (_, n) => -n * SLOT,
  );
  const pastOf = (pod) => () => usualOf(pastSlots.map((end) => pod(end, SLOT, PAST_LINES)));
  const past = !canary && slotOfPast(read(pods.slice(0, old).map(pastOf)));

  const slots = [];
  for (let time = Math.ceil(WARM_UP_MS / SLOT_MS) * SLOT + SLOT; ; time += SLOT) {
    const now = (some) => read(some, time, SLOT, SLOT_LINES);
    slots.push({ old: past || now(pods.slice(0, old)), new: now(pods.slice(old)) });
    const comparison = compare(slots);
    const isOver = time >= seconds && !isOpen(comparison, slots.length, (seconds + 60 - time) * 1000);
    if (comparison.result === 'worse' || isOver) return { result: comparison.result, time };
  }
}

/** The percentage of `runs` seeds whose ending passes `test`. */
export function percentOf(runs, settings, test) {
  let passed = 0;
  for (let seed = 1; seed <= runs; seed++) if (test(simulate(seed, settings))) passed++;
  return (100 * passed) / runs;
}
