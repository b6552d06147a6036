import type { Cluster } from '../cluster/cluster.js';
import { ignoreForbidden } from '../cluster/cluster.js';
import { readOnly } from '../cluster/read-only.js';
import type { Project } from '../config/project.js';
import { deliveryOf } from '../delivery/choose.js';
import { openBranch, readOnlyBranch } from '../git/branch.js';
import { openSource } from '../git/source.js';
import { openRegistries } from '../image/registry/registries.js';
import { unlessAborted } from '../net/abort.js';
import type { Voice } from '../pipeline/task.js';
import { once } from '../process/once.js';
import type { Context, Past, ReadContext, RunOptions } from '../release/context.js';
import { Custody } from '../release/custody.js';
import { LiveObjects } from '../release/live.js';
import { freeLease, heldBy, leaseOf, newestSource } from '../release/lock.js';
import { readRecord } from '../release/record.js';
import { disclose } from '../text/secrets.js';

export type Setting = {
  project: Project;
  options: RunOptions;
  kubeconfig?: string;
  steps: readonly string[];
  warn(message: string): void;
};

/** One run's connections, each made when a step first asks for it. */
export class Clients {
  /** Set from when the lock is asked for. */
  custody: Custody | undefined;
  #connected: Cluster | undefined;

  constructor(private readonly setting: Setting) {}

  readonly #registries = once(() => openRegistries({ insecure: this.setting.project.insecureRegistries }));
  readonly source = once(() => openSource(this.setting.project.dir));

  readonly #branch = once(async () => {
    const { project, warn } = this.setting;
    const config = project.environment.git;
    return config && openBranch({ source: await this.source(), dir: project.dir, config, warn });
  });

  readonly #cluster = once(async () => {
    const { project, kubeconfig, warn } = this.setting;
    const { connect } = await import('../cluster/connect.js');
    this.#connected = await connect({ kubeconfig, context: project.environment.context, warn });
    disclose(this.#connected.identity.context, this.#connected.identity.namespace);
    return this.#connected;
  });

  readonly namespace = once(async () => {
    const { environment } = this.setting.project;
    const { direct, renderedAs } = await deliveryOf(environment);
    if (renderedAs && this.setting.steps.includes('validate'))
      return (await renderedAs({ project: this.setting.project, cluster: this.#cluster })).namespace;
    if (environment.namespace) return environment.namespace;
    // What someone else applies from Git must not depend on this machine's kubeconfig.
    return direct ? (await this.#cluster()).identity.namespace : 'default';
  });

  readonly #live = once(
    async () => new LiveObjects(readOnly(await this.#cluster()), this.setting.project.environment.release),
  );

  readonly #unlockedPast = once(async (): Promise<Past> => {
    const empty = { history: [], inventory: [] };
    if (!(await deliveryOf(this.setting.project.environment)).direct) return { record: empty };
    const [cluster, release] = await Promise.all([this.#cluster(), this.release()]);
    // A preview may have no right to read these. Preflight says so.
    const [record = empty, lease] = await Promise.all([
      readRecord(cluster, release, {}).catch(ignoreForbidden),
      cluster.get(leaseOf(release)).catch(ignoreForbidden),
    ]);
    return { record, newestSource: newestSource(lease), heldBy: heldBy(lease, cluster.now()) };
  });

  /** Whether a run that is no longer alive has left a release half done. */
  async isAbandoned(): Promise<boolean> {
    const { record, heldBy } = await this.#unlockedPast();
    return !heldBy && record.history.some(({ status }) => status === 'pending');
  }

  async release() {
    return { namespace: await this.namespace(), name: this.setting.project.environment.release };
  }

  /** Asked for early, so that taking the lock need not wait for it. What fails here fails again there. */
  readonly freeLease = once(() =>
    Promise.all([this.#cluster(), this.release()])
      .then(([cluster, release]) => freeLease(cluster, release))
      .catch(() => undefined),
  );

  async takeCustody(voice: Voice): Promise<Custody> {
    this.custody = new Custody(await this.#cluster(), await this.release());
    await this.custody.take(voice, await unlessAborted(this.freeLease(), voice.signal));
    return this.custody;
  }

  read(voice: Voice): ReadContext {
    const { project, options, steps } = this.setting;
    return {
      ...voice,
      ...{ project, options, steps },
      registries: this.#registries().readOnly(),
      source: this.source,
      branch: () => this.#branch().then((branch) => branch && readOnlyBranch(branch)),
      cluster: () => this.#cluster().then(readOnly),
      namespace: this.namespace,
      live: this.#live,
      past: async () => {
        if (!this.custody) return this.#unlockedPast();
        const { record, newestSource, madeNamespace, rolledBack } = this.custody;
        return { record, newestSource, madeNamespace, rolledBack };
      },
    };
  }

  write(voice: Voice, hooks: Partial<Pick<Context, 'save' | 'undid' | 'undoCause'>> = {}): Context {
    return {
      ...this.read(voice),
      registries: this.#registries(),
      branch: this.#branch,
      cluster: async () => this.custody?.cluster ?? this.#cluster(),
      // Nothing undoes an undo.
      save: async () => {},
      undid: () => {},
      ...hooks,
    };
  }

  close(): void {
    this.#connected?.close();
  }
}
