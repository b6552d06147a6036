import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import pLimit from 'p-limit';
import type { Call } from '../system/logger.js';
import { SharedWork } from '../system/once.js';
import { scratchFolder } from '../system/paths.js';
import type { Git, GitResult } from './git.js';
import { fetchObjects } from './remote.js';

/** The history at hand. `boundary` holds the commits whose parents a shallow clone lacks. */
export type View = { git: Git; boundary: ReadonlySet<string> };

/** A repository. `dir` holds its objects. */
export type Place = { git: Git; dir: string };

type Origin = {
  /** The user's clone, which is read until something must be fetched. */
  clone?: Place;
  /** Ship's own repository, to fetch into. */
  scratch(): Promise<Place>;
  remote: string | undefined;
  /** A commit that is at hand. Absent for an empty repository. */
  known?: string;
};

const FIRST_DEPTH = 8;
const GROWTH = 8;
const WHOLE_DEPTH = 2 ** 31 - 1;
const OBJECT_ID = /^[0-9a-f]{7,64}$/;

/** A clone's history, and as much more as a question needs. What is fetched goes to a scratch repository. */
export class History {
  private clone: Place | undefined;
  private empty: boolean;
  private depth = FIRST_DEPTH;
  private exhausted = false;
  private readonly present = new Set<string>();
  private readonly copies = new SharedWork<string>();
  // A fetch moves the boundary, which must hold still while a question is answered.
  private readonly alone = pLimit(1);

  constructor(private readonly origin: Origin) {
    this.clone = origin.clone;
    this.empty = !origin.known;
    if (origin.known) this.present.add(origin.known);
  }

  /** Whether a search that found no answer saw all that there is, rather than failed to fetch it. */
  get seenAll(): boolean {
    return this.exhausted || !this.origin.remote;
  }

  async view(): Promise<View> {
    const { git, dir } = this.clone ?? (await this.origin.scratch());
    const file = join(dir, 'shallow');
    return { git, boundary: new Set(existsSync(file) ? readFileSync(file, 'utf8').match(/\w+/g) : []) };
  }

  /** The root of a scratch copy of a commit that is at hand, written once. */
  copyOf(sha: string, call: Call = {}): Promise<string> {
    return this.copies.get(sha, call, async () => {
      const env = { GIT_WORK_TREE: scratchFolder('tip'), GIT_LFS_SKIP_SMUDGE: '1' };
      await (await this.origin.scratch()).git
        .withOwnIndex()
        .text(['read-tree', '--reset', '-u', sha], { ...call, env });
      return env.GIT_WORK_TREE;
    });
  }

  /** Deepens until `look` has an answer. Undefined where there is no more history to be had. */
  async search<Answer>(look: (view: View) => Promise<Answer | undefined>, call?: Call): Promise<Answer | undefined> {
    const first = await this.view();
    if (first.boundary.size === 0) return look(first);
    return this.alone(async () => {
      for (;;) {
        const view = await this.view();
        const answer = await look(view);
        if (answer !== undefined || !(await this.deepen(view, call))) return answer;
      }
    });
  }

  /** The full id of a commit that is at hand. */
  async find(sha: string): Promise<string | undefined> {
    if (this.present.has(sha)) return sha;
    if (!OBJECT_ID.test(sha)) return undefined;
    const id = await (await this.view()).git.idOf(`${sha}^{commit}`);
    if (id) this.present.add(id);
    return id;
  }

  /** As `find`, but fetches a commit that is missing. */
  async obtain(sha: string, call?: Call): Promise<string | undefined> {
    const found = await this.find(sha);
    if (found || !OBJECT_ID.test(sha)) return found;
    await this.alone(async () => {
      const { boundary } = await this.view();
      await this.fetch(
        this.empty || boundary.size > 0 ? [`--depth=${FIRST_DEPTH}`] : [],
        [`${sha}:refs/fetched/${sha}`],
        call,
      );
    });
    return this.find(sha);
  }

  /** Fetches a branch: its newest commits at first, and from then on all that is new, which leaves no gap. */
  update(refspec: string, call?: Call): Promise<GitResult> {
    return this.alone(() => this.get(this.empty ? [`--depth=${FIRST_DEPTH}`] : [], [refspec], call));
  }

  /** Whether `older` is `newer` or one of its ancestors. Undefined where that cannot be told. */
  async contains(newer: string, older: string, call?: Call): Promise<boolean | undefined> {
    if (newer === older) return true;
    const top = await this.obtain(newer, call);
    if (!top) return undefined;
    if ((await this.view()).boundary.size > 0) await this.obtain(older, call);
    return this.search(async ({ git, boundary }) => {
      const base = await this.find(older);
      if (base === top) return true;
      if (!base && boundary.size === 0) return false;
      const listed = await git.text(['rev-list', '--parents', top, ...(base ? [`^${base}`] : []), '--']);
      const commits = listed.split('\n').map((line) => line.split(' '));
      if (base && commits.some((ids) => ids.includes(base))) return true;
      return commits.some(([id = '']) => boundary.has(id)) ? undefined : false;
    }, call);
  }

  private async deepen({ boundary }: View, call?: Call): Promise<boolean> {
    if (boundary.size === 0 || this.exhausted) return false;
    const depth = this.depth;
    this.depth = Math.min(depth * GROWTH, WHOLE_DEPTH);
    const fetched = await this.fetch([`--depth=${depth}`], [...boundary], call);
    const after = (await this.view()).boundary;
    // A remote that is itself shallow answers, but with nothing new.
    const moved = fetched && [...boundary].some((sha) => !after.has(sha));
    this.exhausted = fetched && !moved;
    return moved;
  }

  private async fetch(depth: string[], commits: string[], call?: Call): Promise<boolean> {
    if (!this.origin.remote) return false;
    if ((await this.get(depth, commits, call)).code === 0) return true;
    // Servers on the old protocol give out commits by branch only.
    const deeper = depth.length > 0 ? [`--depth=${this.depth}`] : [];
    return (await this.get(deeper, ['+refs/heads/*:refs/branches/*'], call)).code === 0;
  }

  private async get(depth: string[], refspecs: string[], call?: Call): Promise<GitResult> {
    const { git } = await this.origin.scratch();
    this.clone = undefined;
    const result = await fetchObjects(git, [...depth, this.origin.remote ?? '', ...refspecs], call);
    if (result.code === 0) this.empty = false;
    return result;
  }
}
