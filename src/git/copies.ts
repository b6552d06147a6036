import type { Call } from '../system/logger.js';
import { scratchFolder } from '../system/scratch.js';
import type { History } from './history.js';

/** Commits' files in scratch folders, each written once. */
export class Copies {
  private readonly roots = new Map<string, Promise<string>>();

  constructor(private readonly history: History) {}

  /** The root of the copy of a commit that is at hand. */
  of(sha: string, call?: Call): Promise<string> {
    const known = this.roots.get(sha);
    if (known) return known;
    const root = this.write(sha, call);
    this.roots.set(sha, root);
    // An undo may need the copy that a signal interrupted.
    root.catch(() => this.roots.delete(sha));
    return root;
  }

  private async write(sha: string, call?: Call): Promise<string> {
    const root = scratchFolder('tip');
    const git = (await this.history.workspace()).withOwnIndex();
    const env = { GIT_WORK_TREE: root, GIT_LFS_SKIP_SMUDGE: '1' };
    await git.text(['read-tree', '--reset', '-u', sha], { ...call, env });
    return root;
  }
}
