import { batched } from '../system/batch.js';
import { pathspecs } from './pathspecs.js';
import type { Paths, Status } from './repositories.js';
import { readStatus } from './uncommitted.js';

// More could make a command line too long for Windows.
const MOST_PATHS = 200;

const isWithin = (path: string, folder: string) => folder === '' || `${path}/`.startsWith(`${folder}/`);

/** Answers the questions of one moment together: most of a repository's images are clean, and one look shows which. */
export class StatusReader {
  // Nothing is kept beyond that: a user's step may change files at any time.
  readonly #answers = batched((all: Paths[]) =>
    this.#answer(new Map(all.map((paths) => [JSON.stringify(paths), paths]))),
  );

  constructor(private readonly root: string) {}

  /** `paths` are from the root. */
  async read(paths: Paths): Promise<Status> {
    return (await this.#answers(paths)).get(JSON.stringify(paths)) as Promise<Status>;
  }

  async #answer(asked: Map<string, Paths>): Promise<Map<string, Promise<Status>>> {
    const named = ({ include, always }: Paths) => [...include, ...always];
    const all = [...new Set([...asked.values()].flatMap(named))];
    const include = all.length > MOST_PATHS ? [''] : all;
    const whole = asked.size > 2 && (await readStatus(this.root, pathspecs({ include, exclude: [], always: [] })));
    const noted = whole && [whole.modified, whole.untracked, whole.links, whole.missing.map(({ path }) => path)].flat();
    const answer = async (paths: Paths): Promise<Status> =>
      !noted || noted.some((path) => named(paths).some((input) => isWithin(path, input)))
        ? readStatus(this.root, pathspecs(paths))
        : { modified: [], untracked: [], missing: [], links: [] };
    return new Map([...asked].map(([key, paths]) => [key, answer(paths)]));
  }
}
