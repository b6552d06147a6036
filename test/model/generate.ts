import { createHash } from 'node:crypto';
import { DISTURBANCES } from './disturbances.js';

const SETTINGS = ['apply', 'helm'].flatMap((delivery) => [true, false].map((git) => ({ delivery, git })));

const CHANGES = { image: 4, all: 4, config: 2, secret: 1, add: 1, remove: 1, readme: 1 };

const deploy = (random, more = {}) => ({ command: 'deploy', change: random.weighted(CHANGES), ...more });
const bad = (random, more = {}) =>
  deploy(random, { fails: random.weighted({ crash: 2, check: 1, smoke: 1 }), ...more });
const undo = (random, past, more = {}) => ({
  command: 'undo',
  allowIrreversible: past.some(({ irreversible }) => irreversible) && random.chance(0.4),
  ...more,
});
const again = ({ command, fails, noUndo, irreversible, to, allowIrreversible, retry }) => ({
  ...{ command, fails, noUndo, irreversible, to, allowIrreversible, retry },
});

/** `make` gets the actions so far. */
const ACTIONS = {
  good: { weight: 6, make: (random) => deploy(random) },
  bad: { weight: 3, make: (random) => bad(random) },
  // Its check passes, but its pods crash meanwhile. They must be its own, so everything changes.
  lateCrash: { weight: 2, make: () => ({ command: 'deploy', change: 'all', fails: 'check', crashes: true }) },
  noUndo: { weight: 2, make: (random) => bad(random, { noUndo: true }) },
  irreversible: {
    weight: 2,
    make: (random) => deploy(random, { irreversible: true, fails: random.of([null, null, null, 'migrate', 'crash']) }),
  },
  noCommit: { weight: 1, make: () => ({ command: 'deploy' }) },
  retry: { weight: 1, make: () => ({ command: 'deploy', retry: true }) },
  again: { weight: 1, make: (_random, past) => again(past.at(-1)) },
  undo: { weight: 5, make: undo },
  undoTo: {
    weight: 2,
    make: (random, past) => undo(random, past, { to: random.upTo(past.filter(({ change }) => change).length) }),
  },
  restart: { weight: 3, make: (random) => ({ command: 'restart', fails: random.of([null, null, null, 'check']) }) },
  dryRun: {
    weight: 1,
    make: (random, past) => ({ ...ACTIONS[random.of(['good', 'undo', 'restart'])].make(random, past), dryRun: true }),
  },
  edit: { weight: 1, make: () => ({ command: 'edit' }) },
};

/** How often each kind of moment is chosen, and about how many of them a run has. */
const MOMENTS = {
  write: { weight: 7, count: writes },
  object: { weight: 1, count: ({ change, fails }) => (change === 'all' ? 3 : 1) * (fails ? 2 : 1) },
  'pre-receive': { weight: 1, count: pushes },
  'post-receive': { weight: 1, count: pushes },
  command: { weight: 1, count: ({ command, irreversible }) => ({ deploy: irreversible ? 3 : 2, restart: 1 })[command] },
};

function writes({ command, change, fails }, { git, delivery, canary }) {
  if (command === 'restart') return 5;
  return (
    (canary && command === 'deploy' ? 14 : 8) +
    (git ? 2 : 0) +
    (delivery === 'helm' ? 3 : 0) +
    (change === 'all' ? 3 : 0) +
    (fails ? 2 : 0)
  );
}

function pushes({ command, fails, noUndo }, { git }) {
  if (!git || command === 'restart') return 0;
  return fails && !noUndo ? 2 : 1;
}

/** The same settings and actions for the same seed. Any twelve seeds in a row have each of the settings. */
export function generate(seed) {
  const random = seeded(seed);
  const settings = { ...SETTINGS[seed % SETTINGS.length], canary: seed % 3 === 2 };
  const actions = [];
  for (let id = 1, length = 5 + random.upTo(3); id <= length; id++) {
    const action = { id, ...choose(random, actions) };
    if (action.command !== 'edit') {
      action.from = random.weighted({ same: 3, shallow: 2, older: action.command === 'undo' ? 2 : 0 });
      // A sequence ends with a run that shows what the last kill left.
      if (!action.dryRun && id < length && random.chance(id === 1 ? 0.15 : 0.55))
        action.disturbance = disturbance(random, action, settings);
    }
    actions.push(Object.fromEntries(Object.entries(action).filter(([, value]) => value)));
  }
  return { settings, actions: seed % 3 === 2 ? withHold(random, actions) : actions };
}

/** Around one action or more, but for the last. */
function withHold(random, actions) {
  const first = random.upTo(actions.length - 1) - 1;
  const end = first + random.upTo(Math.min(3, actions.length - 1 - first));
  return actions
    .toSpliced(end, 0, { id: end + 0.1, command: 'resume', from: 'same' })
    .toSpliced(first, 0, { id: first + 0.1, command: 'hold', reason: 'freeze', from: 'shallow' });
}

function choose(random, past) {
  const last = past.at(-1);
  // An undo needs two releases to be of interest.
  if (!last) return { ...(random.chance(0.9) ? deploy(random) : bad(random)), change: 'all' };
  if (last.disturbance?.name === 'kill' && random.chance(0.5)) return again(last);
  if (past.length === 1 && random.chance(0.6)) return deploy(random);
  return ACTIONS[random.weighted(weightsOf(ACTIONS))].make(random, past);
}

function disturbance(random, action, settings) {
  const name = random.weighted(weightsOf(DISTURBANCES));
  const count = (kind) => MOMENTS[kind].count(action, settings);
  const at = random.weighted(
    Object.fromEntries(DISTURBANCES[name].at.filter(count).map((kind) => [kind, MOMENTS[kind].weight])),
  );
  return { name, at, number: random.upTo(count(at)) };
}

const weightsOf = (table) => Object.fromEntries(Object.entries(table).map(([name, { weight }]) => [name, weight]));

/** By a hash, so that neighbouring seeds have nothing in common. */
function seeded(seed) {
  let draws = 0;
  const next = () => createHash('sha256').update(`${seed}/${draws++}`).digest().readUInt32BE() / 2 ** 32;
  const of = (list) => list[Math.floor(next() * list.length)];
  return {
    of,
    chance: (share) => next() < share,
    upTo: (most) => 1 + Math.floor(next() * most),
    weighted: (weights) => of(Object.entries(weights).flatMap(([name, weight]) => Array(weight).fill(name))),
  };
}
