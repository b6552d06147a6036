import { groupBy } from '../system/data.js';
import { ShipError } from '../system/errors.js';
import type { Call } from '../system/logger.js';
import type { ClusterReader, Query } from './cluster.js';
import { type KubeObject, typeOf } from './objects/object.js';

/** One object or, without a name, all of a kind. Questions about one kind and namespace share their `fieldSelector`. */
export type Question = Omit<Query, 'labelSelector'> & { name?: string };

// Up to this many are cheaper to fetch by name than to find among other people's objects.
const FEW = 4;

const shelfOf = (question: Question) => `${typeOf(question)}/${question.namespace ?? ''}`;
const versionOf = ({ apiVersion, kind }: Query) => `${apiVersion}/${kind}`;

/** What a cluster told. Undefined stands for a question that it was not asked, or did not answer. */
export class Answers {
  readonly #lists = new Map<string, KubeObject[]>();
  readonly #objects = new Map<string, KubeObject | null>();
  readonly #served = new Map<string, boolean | undefined>();

  serves(type: Query): boolean | undefined {
    return this.#served.get(versionOf(type));
  }

  /** Null where there is no such object. */
  get(question: Question & { name: string }): KubeObject | null | undefined {
    const shelf = shelfOf(question);
    return this.#lists.has(shelf)
      ? (this.#objects.get(`${shelf}/${question.name}`) ?? null)
      : this.#objects.get(`${shelf}/${question.name}`);
  }

  list(question: Question): KubeObject[] | undefined {
    return this.#lists.get(shelfOf(question));
  }

  /** Takes all that exists of what `question` asked for. */
  #learn(question: Question, objects: KubeObject[]): void {
    const shelf = shelfOf(question);
    if (question.name) this.#objects.set(`${shelf}/${question.name}`, null);
    else this.#lists.set(shelf, objects);
    for (const object of objects) this.#objects.set(`${shelf}/${object.metadata.name}`, object);
  }

  /** Finds which of these objects' kinds and versions the cluster serves. */
  async askServed(cluster: ClusterReader, types: readonly Query[], call: Call): Promise<void> {
    await Promise.all(
      [...new Map(types.map((type) => [versionOf(type), type]))].map(async ([version, type]) => {
        this.#served.set(version, await ifAnswered(cluster.resource(type, call).then(Boolean), call));
      }),
    );
  }

  /** Asks all at once, with at most four requests for each kind and namespace. A refusal is no error. */
  async ask(cluster: ClusterReader, questions: readonly Question[], call: Call): Promise<this> {
    const requests = [...groupBy(questions, shelfOf).values()].flatMap((group) => {
      const distinct = [...new Map(group.map((question) => [question.name, question])).values()];
      if (distinct.length <= FEW && distinct.every(({ name }) => name)) return distinct;
      return distinct.slice(0, 1).map((question) => ({ ...question, name: undefined }));
    });
    await Promise.all(
      requests.map(async ({ name, ...query }) => {
        const asking = name
          ? cluster.get({ ...query, name }, call).then((object) => (object ? [object] : []))
          : cluster.list(query, call);
        const objects = await ifAnswered(asking, call);
        if (objects) this.#learn({ ...query, name }, objects);
      }),
    );
    return this;
  }
}

/** Undefined where the cluster refuses or cannot be reached. */
async function ifAnswered<Value>(asking: Promise<Value>, { signal }: Call): Promise<Value | undefined> {
  try {
    return await asking;
  } catch (error) {
    if (error instanceof ShipError && !signal?.aborted) return undefined;
    throw error;
  }
}
