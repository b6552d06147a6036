import { andThen, DEPLOYED, ends, FAILED, passes, STUCK, UNCHANGED, UNDONE } from './endings.js';
import { rollBack, stopsAt } from './rollback.js';
import {
  between,
  checksumOf,
  currentOf,
  DEPLOYMENT,
  imageOf,
  isCrashing,
  pendingOf,
  same,
  unsettledOf,
  withEntry,
  withLive,
  withoutPending,
} from './state.js';

/** One release, of a deploy or of an undo. `whenFinal` changes the state in the same write that makes it final. */
export function* release(state, run, wanted, whenFinal) {
  yield* stopsAt(state, run);
  const { live, bump, history } = state;
  // An undo that was cut off goes on as the same release.
  const resumed = pendingOf(state);
  const entry = resumed ?? { ...wanted, number: history.length + 1, status: 'pending', before: { live, bump } };
  const plan = {
    entry,
    bump: bump && { image: imageOf(wanted), checksum: checksumOf(state.tree) },
    // Helm deletes during the upgrade, and ship only once the release is final.
    applied: state.delivery === 'helm' ? wanted.objects : { ...live, ...wanted.objects },
  };
  const commits = !same(bump, plan.bump);
  const changes = commits || !same(live, wanted.objects);
  // A release that was left as stuck may be proven as it is.
  const isNews = changes || unsettledOf(state).length > 0;
  const mustRecord = commits || !same(live, plan.applied) || run.irreversible;
  const starts = [];
  if (!mustRecord || resumed) starts.push(state);
  if ((mustRecord || isNews) && !resumed) starts.push({ ...state, history: [...history, entry] });

  for (const start of starts)
    yield* andThen(attempt(start, run, plan), (proven) => {
      const done = whenFinal(withoutPending(proven));
      if (!isNews) return unchanged(done, run);
      const final = { ...entry, ...pendingOf(proven), status: 'deployed' };
      const words = changes ? [DEPLOYED] : [DEPLOYED, UNCHANGED];
      return prune({ ...done, history: [...done.history, final], touched: true }, run, wanted.objects, words);
    });
}

function* attempt(start, run, plan) {
  for (const { state, fails, writing, proven, inCanary } of progress(start, run, plan)) {
    yield* passes(state, run);
    if (run.trouble === 'signal') yield* fail(state, run, { failed: false, inCanary });
    if (fails || (writing && run.trouble === 'fault')) yield* fail(state, run, { failed: true, inCanary });
    if (fails) return;
    if (proven) yield { state };
  }
}

/** The states through which a release goes, in order. */
function* progress(start, run, { entry, bump, applied }) {
  let state = start;
  const step = (name) => {
    state = { ...state, ran: [...state.ran, name] };
    return { state, fails: run.fails === name };
  };
  const [old, next] = [state.live[DEPLOYMENT], applied[DEPLOYMENT]];
  const hasCanary = state.canary && run.command === 'deploy' && old && !same(old, next);
  const canary = () => ({ state, fails: next.crash, writing: true, inCanary: true });
  yield { state };
  if (hasCanary && !run.irreversible) yield canary();
  if (!same(state.bump, bump)) {
    state = { ...state, bump, headIsUndo: run.command === 'undo', touched: true };
    yield { state };
  }
  if (run.irreversible) {
    state = withEntry(state, entry, { irreversible: true });
    yield { state };
    yield step('migrate');
    if (hasCanary) yield canary();
  }
  if (pendingOf(state)) {
    state = { ...state, touched: state.touched || !same(state.live, applied) || state.delivery === 'helm' };
    for (const live of between(state.live, applied)) yield { state: withLive(state, live), writing: true };
  }
  state = withEntry(withLive(state, applied), entry, { applied: true });
  yield { state, fails: isCrashing(state) };
  if (run.command === 'deploy') {
    yield step('smoke');
    yield step('check');
  }
  yield { state, proven: true };
}

function* fail(state, run, { failed, inCanary }) {
  const entry = pendingOf(state);
  if (!entry) return yield* ends(state, FAILED);
  const { live, bump } = state;
  if (same(entry.before, { live, bump }) && !state.ran.includes('migrate')) {
    // Only the intent was recorded, which may stay in the history or not.
    yield* ends(withoutPending(state), FAILED);
    yield* ends(withEntry(state, entry, { status: 'undone' }), FAILED);
  }
  // A canary is no part of the release, so --no-undo has nothing to keep.
  if (entry.irreversible || (run.noUndo && !inCanary))
    return yield* ends(withEntry(state, entry, { status: 'stuck' }), STUCK);
  const undone = rollBack(withEntry(state, entry, { failed }), run, entry, {
    blocks: [failed],
    halfWay: (partly) => (run.trouble === 'fault' ? ends(partly, STUCK) : []),
  });
  // What was put back may be a broken release that was left.
  yield* andThen(undone, (back) => ends(back, UNDONE, ...(isCrashing(back) ? [STUCK] : [])));
}

function* unchanged(state, run) {
  yield* ends(state, UNCHANGED);
  // The step made no release of its own, so it may count as the current one's.
  if (run.irreversible) yield* ends(withEntry(state, currentOf(state), { irreversible: true }), UNCHANGED);
}

function* prune(state, run, objects, words) {
  for (const live of between(state.live, objects)) {
    const partly = withLive(state, live);
    yield* passes(partly, run);
    if (same(live, objects) || run.trouble === 'signal') yield* ends(partly, ...words);
    else if (run.trouble === 'fault') yield* ends(partly, FAILED, ...words);
  }
}
