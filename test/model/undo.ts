import { andThen, DEPLOYED, DONE, ends, FAILED, refuses, UNCHANGED } from './endings.js';
import { release } from './release.js';
import { recover, stopsAt, takeBack } from './rollback.js';
import { currentOf, DEPLOYMENT, goodOf, imageOf, pendingOf, same, unsettledOf } from './state.js';

/** The target of an undo that takes back a first release. */
const NOTHING = { number: 0 };

export function* undo(state, run) {
  for (const target of targets(state, run)) {
    if (!target) {
      yield* run.to ? refuse(state, run, 'UnknownRelease', '2 failed') : refuse(state, run, 'NothingToUndo', FAILED);
      continue;
    }
    const irreversible = state.history.slice(originOf(state, target)).filter((entry) => entry.irreversible);
    if (irreversible.length > 0 && !run.allowIrreversible) {
      yield* refuse(state, run, 'Irreversible', FAILED);
      // Once someone has allowed an undo past the step, asking again is a matter of taste.
      if (irreversible.some(({ passed }) => !passed)) continue;
    }
    yield* goBack(state, run, target);
  }
}

const argumentsOf = ({ to, allowIrreversible }) => ({ to: to ?? null, allowIrreversible: Boolean(allowIrreversible) });

function targets(state, run) {
  const good = (number) => goodOf(state).find((entry) => entry.number === number);
  const { undoing } = state;
  const meant = undoing && (good(undoing.target) ?? NOTHING);
  if (undoing && same(undoing.arguments, argumentsOf(run))) return [meant];
  if (run.to) return [good(run.to)];
  const current = currentOf(state);
  const usual = unsettledOf(state).length > 0 ? (current ?? NOTHING) : previousOf(state);
  // The manual does not say whether an undo that was given other arguments counts, or a restart that was cut off.
  return [usual, ...(undoing ? [meant, previousOf(state)] : []), ...(state.restarting && current ? [current] : [])];
}

/** The number of the release that first had these objects. */
function originOf(state, entry) {
  return entry.restores ? originOf(state, state.history[entry.restores - 1]) : entry.number;
}

/** Undoing twice goes two back, and never to and fro. */
function previousOf(state) {
  const origin = originOf(state, currentOf(state) ?? NOTHING);
  return goodOf(state).findLast(({ number }) => number < origin);
}

/** A refusal may come before or after what a killed run left is cleaned up. */
function* refuse(state, run, reason, word) {
  yield* refuses(state, reason, word);
  yield* andThen(recover(state, run), (clean) => refuses(clean, reason, word));
}

function* goBack(state, run, target) {
  const whenFinal = withdrawal(state, target);
  const start = {
    ...state,
    undoing: { arguments: argumentsOf(run), target: target.number },
    maybeWithdrawn: without([...state.maybeWithdrawn, ...unsettledOf(state).map(imageOf)], currentOf(state)),
  };
  function* restore(clean) {
    const isThere = target === NOTHING || originOf(clean, target) === originOf(clean, currentOf(clean));
    // Taking back what was left may be the whole undo, and so may finding that a killed undo had got there.
    const wasBusy = unsettledOf(state).length > 0 || state.undoing || state.restarting;
    if (isThere && wasBusy && unsettledOf(clean).length === 0)
      yield* ends(whenFinal(clean), ...(target === NOTHING ? [DONE] : [DEPLOYED, UNCHANGED]));
    if (target === NOTHING) return;
    const { source, objects, number } = target;
    yield* release(clean, run, { source, objects, restores: number }, whenFinal);
  }

  if (pendingOf(start)?.restores === target.number) return yield* release(start, run, pendingOf(start), whenFinal);
  yield* andThen(recover(start, run), function* (clean) {
    yield* andThen(takeBackAll(clean, run), restore);
    // An earlier release may as well be put over one that was left.
    if (run.to && unsettledOf(clean).length > 0) yield* restore(clean);
  });
}

function* takeBackAll(state, run) {
  yield* stopsAt(state, run);
  const entry = unsettledOf(state).at(-1);
  if (entry) yield* andThen(takeBack(state, run, entry), (next) => takeBackAll(next, run));
  else yield { state };
}

const without = (images, entry) => images.filter((image) => !entry?.objects || image !== imageOf(entry));

function withdrawal({ history, live }, target) {
  const later = history.slice(target.number);
  // A release that ship undid by itself, or that never got as far as its pods, may not count as having run.
  const ran = later.filter((entry) => entry.status === 'deployed' || imageOf(entry) === live[DEPLOYMENT]?.image);
  return (state) => ({
    ...state,
    withdrawn: without([...state.withdrawn, ...ran.map(imageOf)], target),
    maybeWithdrawn: without([...state.maybeWithdrawn, ...later.map(imageOf)], target),
    history: state.history.map((entry) => (entry.number > target.number ? { ...entry, passed: true } : entry)),
  });
}
