import { inspect } from 'node:util';
import { KILLED } from './endings.js';
import { entryLine } from './observe.js';
import { DEPLOYMENT, imageOf, same } from './state.js';

const SHOWN = 6;

/** What can be seen of an ending. */
function viewOf({ state, word, reason }) {
  const { live, tree, bump, mark, headIsUndo, locked, held, ran } = state;
  const { checksum: _opaque, ...deployment } = live[DEPLOYMENT] ?? {};
  return {
    word,
    ...(reason && { reason }),
    live: live[DEPLOYMENT] ? { ...live, [DEPLOYMENT]: deployment } : live,
    git: { commit: tree.commit, config: tree.config, crash: tree.crash, image: bump?.image ?? null },
    history: state.history.map((entry) => entryLine({ ...entry, image: imageOf(entry) })),
    ...{ mark, headIsUndo, locked, held, ran },
    ...(word !== KILLED && !state.touched && { touched: false }),
  };
}

/** The fields that would have had to be otherwise for `seen` to be this ending. */
export function differences(ending, seen) {
  const { restarting, history } = ending.state;
  // Until it is taken back, a restart may keep its intent in the history.
  const isIntent = (line, index) => restarting && index === history.length && /^\d+ pending/.test(line);
  const actual = { ...seen, history: seen.history.filter((line, index) => !isIntent(line, index)) };
  return Object.entries(viewOf(ending)).filter(([field, value]) => !same(value, actual[field]));
}

export const distinct = (values) => [...new Map(values.map((value) => [JSON.stringify(value), value])).values()];

export const show = (value) => inspect(value, { depth: null, breakLength: Number.POSITIVE_INFINITY, compact: true });

/** After a kill there are hundreds, so only the nearest are listed. */
export function describeAllowed(endings, seen) {
  const all = distinct(endings.map((ending) => differences(ending, seen))).sort((a, b) => a.length - b.length);
  return [
    `Allowed: ${distinct(endings.map(({ word, reason }) => [word, reason].join(' ').trim())).join(', ')}`,
    `The nearest of ${all.length} allowed endings, where they differ from what was seen:`,
    ...all.slice(0, SHOWN).map((fields) => `  ${show(Object.fromEntries(fields))}`),
  ];
}
