import { andThen, ends, FAILED, KILLED, PLANNED, passes, RESTARTED, refuses, STUCK, UNDONE } from './endings.js';
import { release } from './release.js';
import { recover, stopsAt } from './rollback.js';
import { colleagues, committed, DEPLOYMENT, isCrashing, objectsOf, withEdit } from './state.js';
import { undo } from './undo.js';

const COMMANDS = { deploy, undo, restart };

/**
 * Every `{ state, word, reason }` in which an action may end. `met` is what became of its disturbance:
 * `trouble` is its kind, if it came about and may matter, and `ran` the user's commands that had started by then.
 */
export function allowed(before, action, met = {}) {
  const state = { ...before, tree: committed(before.tree, action), ran: [], touched: false };
  if (action.change) state.headIsUndo = false;
  if (action.command === 'edit') return ends({ ...state, live: withEdit(state.live, true) }, 'edited');
  // Neither takes the lock, or rolls anything back.
  if (action.command === 'hold') return ends({ ...state, held: true, touched: true }, '0 held');
  if (action.command === 'resume') return ends({ ...state, held: false }, '0 resumed');
  if (action.dryRun) return dryRun(state, action);
  const run = { ...action, trouble: met.trouble };
  return (TROUBLES[met.trouble] ?? perform)(state, run, met);
}

/** Where a kind of trouble means more than the commands say themselves. */
const TROUBLES = {
  kill: (state, run) => [
    // Before the lock, ship makes the namespace.
    ...(state.history.length === 0 ? ends(state, KILLED) : []),
    ...perform(state, run).flatMap((stop) => ends(stop.state, KILLED)),
  ],
  // Nothing is final before its check has run.
  signal: (state, run, { ran }) =>
    perform(state, run).filter(({ word }) => run.command === 'undo' || ran.includes('check') || !word.startsWith('0')),
  push(state, run) {
    const tree = colleagues(state.tree, run);
    // Where ship commits, it renders the branch's tip, which it may read before or after.
    const read = state.bump ? [state.tree, { ...tree, commit: state.tree.commit }] : [state.tree];
    return read
      .flatMap((one) => perform({ ...state, tree: one }, run))
      .flatMap((stop) =>
        [false, stop.state.headIsUndo].map((headIsUndo) => ({ ...stop, state: { ...stop.state, tree, headIsUndo } })),
      );
  },
};

function perform(state, run) {
  return [...COMMANDS[run.command]({ ...state, locked: true }, run)].flatMap((stop) => {
    const forgotten = { ...stop.state, undoing: null };
    // Whether a run that got nowhere counts as the next changing command is open.
    const gotNowhere = stop.reason || stop.word === KILLED || run.trouble;
    const kept =
      state.undoing && gotNowhere && !stop.word.startsWith('0') && !(run.command !== 'undo' && isPast(state, stop));
    const held = run.command === 'undo' ? [stop.state] : [forgotten, ...(kept ? [stop.state] : [])];
    if (stop.word === KILLED) return held.map((one) => ({ ...stop, state: one }));
    const free = [forgotten, ...(kept || (stop.word === STUCK && run.command === 'undo') ? [stop.state] : [])];
    return [
      ...free.map((one) => ({ ...stop, state: { ...one, locked: false } })),
      // A refusal may need no lock.
      ...(stop.reason && !stop.state.touched ? [{ ...stop, state }] : []),
      ...held.flatMap((one) => passes(one, run)),
    ];
  });
}

const isPast = (state, stop) => stop.state.history.length > state.history.length;

/** A dry run may show a refusal as its failure, or as a warning. */
function dryRun(state, action) {
  const refusals = perform(state, action).filter(({ reason }) => reason);
  return [...ends(state, PLANNED), ...refusals.map((refusal) => ({ ...refusal, state }))];
}

function deploy(start, run) {
  if (start.held) return refuses(start, 'Held');
  const { image, commit } = start.tree;
  const others = (images) => images.filter((one) => one !== image);
  return andThen(recover(start, run), function* (state) {
    // The rollback of a killed run moves HEAD, which ship may have read already.
    const heads = [start.headIsUndo, state.headIsUndo];
    const isWithdrawn = state.withdrawn.includes(image);
    if (!run.retry) {
      if (heads.includes(true) || isWithdrawn || state.maybeWithdrawn.includes(image))
        yield* refuses(state, 'AlreadyUndone');
      // A withdrawn image that is live was brought back with --retry, by a release that was then left.
      if (!heads.includes(false) || (isWithdrawn && state.live[DEPLOYMENT]?.image !== image)) return;
    }
    yield* release(state, run, { source: commit, objects: objectsOf(state.tree) }, (final) => ({
      ...final,
      withdrawn: others(final.withdrawn),
      maybeWithdrawn: others(final.maybeWithdrawn),
    }));
  });
}

function restart(start, run) {
  return andThen(recover(start, run), function* (state) {
    yield* stopsAt(state, run);
    if (!state.live[DEPLOYMENT]) return yield* refuses(state, 'NothingToRestart');
    const intended = { ...state, restarting: { mark: state.mark }, touched: true };
    const marked = { ...intended, mark: run.id };
    const checked = isCrashing(state) ? marked : { ...marked, ran: ['check'] };
    const fails = isCrashing(state) || run.fails === 'check';
    const takenBack = ({ ran }) => ends({ ...state, ran, touched: true }, isCrashing(state) ? STUCK : UNDONE);

    for (const one of [intended, marked, checked, { ...checked, mark: state.mark }]) yield* passes(one, run);
    if (run.trouble === 'signal') yield* [...takenBack(marked), ...takenBack(checked)];
    if (run.trouble === 'fault')
      yield* [...ends(state, FAILED), ...takenBack(marked), ...(fails ? ends(checked, STUCK) : [])];
    yield* fails ? takenBack(checked) : ends({ ...checked, restarting: null }, RESTARTED);
  });
}
