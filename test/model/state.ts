import { isDeepStrictEqual as same } from 'node:util';

export { same };

export const DEPLOYMENT = 'Deployment/shop';
export const CONFIG_MAP = 'ConfigMap/shop';
export const SECRET = 'Secret/shop';

/** All that the model knows of one release. Commits, images, values and marks are named by the action that made them. */
export const initialState = ({ delivery, git, canary }) => ({
  delivery,
  canary,
  /** What the user has committed. */
  tree: { commit: 0, image: 0, config: 0, secret: 0, extras: [], crash: false },
  /** What ship has committed, where it commits. */
  bump: git ? { image: null, checksum: null } : null,
  headIsUndo: false,
  /** By `Kind/name`. */
  live: {},
  mark: null,
  history: [],
  locked: false,
  held: false,
  /** Images that an undo took away, and those of which the manual does not say whether it did. */
  withdrawn: [],
  maybeWithdrawn: [],
  /** What a restart or an undo that was cut off leaves to the next run. */
  restarting: null,
  undoing: null,
  /** Of the latest run: the user's commands that it started, and whether it may have written to Git or to an object. */
  ran: [],
  touched: false,
});

/** What a commit changes. */
export const CHANGES = {
  image: (_tree, id) => ({ image: id }),
  config: (_tree, id) => ({ config: id }),
  secret: (_tree, id) => ({ secret: id }),
  add: ({ extras }, id) => ({ extras: [...extras, id] }),
  remove: ({ extras }) => ({ extras: extras.slice(1) }),
  all: ({ extras }, id) => ({ image: id, config: id, secret: id, extras: [...extras.slice(1), id] }),
  readme: () => ({}),
};

export const committed = (tree, { id, change, fails }) =>
  change ? { ...tree, ...CHANGES[change](tree, id), commit: id, crash: fails === 'crash' } : tree;

/** A colleague's commit comes in the middle of an action, so it is named between two. */
export const colleagues = (tree, { id }) => ({ ...tree, commit: id + 0.5, config: id + 0.5 });

export const checksumOf = ({ config, secret }) => `${config}/${secret}`;

export const objectsOf = (tree) => ({
  [DEPLOYMENT]: { image: tree.image, crash: tree.crash, checksum: checksumOf(tree) },
  [CONFIG_MAP]: { value: tree.config, edited: false },
  [SECRET]: { value: tree.secret },
  ...Object.fromEntries(tree.extras.map((id) => [`ConfigMap/extra-${id}`, {}])),
});

export const withLive = (state, live) => ({ ...state, live, mark: live[DEPLOYMENT] ? state.mark : null });

export const withEdit = (live, edited) =>
  live[CONFIG_MAP] ? { ...live, [CONFIG_MAP]: { ...live[CONFIG_MAP], edited } } : live;

/** Every way in which some objects have been written and others not, from none to all. */
export function between(from, to) {
  let mixes = [{}];
  for (const name of Object.keys({ ...from, ...to })) {
    const values = same(from[name], to[name]) ? [to[name]] : [from[name], to[name]];
    mixes = mixes.flatMap((mix) => values.map((value) => (value ? { ...mix, [name]: value } : mix)));
  }
  return mixes;
}

export const imageOf = (entry) => entry.objects[DEPLOYMENT].image;
export const isCrashing = ({ live }) => Boolean(live[DEPLOYMENT]?.crash);
export const goodOf = ({ history }) => history.filter(({ status }) => status === 'deployed');
export const currentOf = (state) => goodOf(state).at(-1);
export const pendingOf = ({ history }) => history.find(({ status }) => status === 'pending');

/** The releases since the current one that were cut off, or failed and were left. */
export const unsettledOf = (state) =>
  state.history.slice(currentOf(state)?.number ?? 0).filter(({ status }) => status !== 'undone');

export const withEntry = (state, { number }, fields) => ({
  ...state,
  history: state.history.map((entry) => (entry.number === number ? { ...entry, ...fields } : entry)),
});

export const withoutPending = (state) => ({
  ...state,
  history: state.history.filter(({ status }) => status !== 'pending'),
});
