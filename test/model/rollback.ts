import { andThen, ends, FAILED, passes, STUCK } from './endings.js';
import {
  between,
  CONFIG_MAP,
  currentOf,
  pendingOf,
  same,
  unsettledOf,
  withEdit,
  withEntry,
  withLive,
} from './state.js';

/**
 * Takes one release back, in the cluster and in Git side by side. `blocks` lists whether its revert may be one that
 * stops the next deploy. `halfWay` says what else may come of a state on the way.
 */
export function* rollBack(state, run, entry, { blocks, halfWay }) {
  const { bump } = entry.before;
  const start = { ...state, touched: true };
  const reverted = same(state.bump, bump) ? [start] : blocks.map((headIsUndo) => ({ ...start, bump, headIsUndo }));
  for (const back of restored(state, entry)) {
    for (const inGit of new Set([start, ...reverted]))
      for (const live of between(state.live, back)) {
        yield* passes(withLive(inGit, live), run);
        yield* halfWay(withLive(inGit, live));
      }
    for (const inGit of reverted) yield { state: withEntry(withLive(inGit, back), entry, { status: 'undone' }) };
  }
}

function restored(state, entry) {
  const { live } = entry.before;
  const edited = Boolean(live[CONFIG_MAP]?.edited || state.live[CONFIG_MAP]?.edited);
  if (state.delivery === 'apply') return [withEdit(live, edited)];
  // Helm goes back to a revision, which has no hand edit, and is whole where a failed release was left half applied.
  const left = unsettledOf(state).filter(({ number }) => number < entry.number);
  const isWhole = left.length === 0 || left.at(-1).applied;
  const revisions = isWhole ? [] : [currentOf(state)?.objects ?? {}, ...left.map(({ objects }) => objects)];
  return [live, ...revisions].flatMap((objects) => [withEdit(objects, edited), withEdit(objects, false)]);
}

/** What every run that takes the lock does first. */
export function recover(state, run) {
  return andThen(takeBackRestart(state, run), (next) => takeBackPending(next, run));
}

function* takeBackRestart(state, run) {
  yield* stopsAt(state, run);
  if (!state.restarting) return yield { state };
  const unmarked = { ...state, mark: state.restarting.mark, touched: true };
  yield* stopsAt(unmarked, run);
  if (run.trouble === 'fault') yield* [...ends(state, STUCK), { state: { ...state, restarting: null } }];
  yield { state: { ...unmarked, restarting: null } };
}

function* takeBackPending(state, run) {
  yield* stopsAt(state, run);
  const entry = pendingOf(state);
  if (!entry) return yield { state };
  if (entry.irreversible) return yield { state: withEntry(state, entry, { status: 'stuck' }) };
  yield* takeBack(state, run, entry);
}

/** Rolls back a release that an earlier run left. */
export function takeBack(state, run, entry) {
  const requested = run.command === 'undo';
  return rollBack(state, run, entry, {
    blocks: requested || entry.failed ? [true, false] : [false],
    *halfWay(partly) {
      // A pending release was half done before, and still is.
      if (run.trouble === 'signal') yield* ends(partly, STUCK, ...(entry.status === 'pending' ? [FAILED] : []));
      if (run.trouble !== 'fault') return;
      // Nothing may keep a fix out.
      if (requested) yield* ends(partly, STUCK);
      else yield { state: withEntry(partly, entry, { status: 'stuck', applied: false }) };
    },
  });
}

/** A state in which the run has changed nothing of its own. */
export function* stopsAt(state, run) {
  yield* passes(state, run);
  if (run.trouble === 'signal') yield* ends(state, FAILED);
}
