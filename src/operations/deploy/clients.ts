import type { Project } from '../../config/project.js';
import { deliveryOf } from '../../delivery/choose.js';
import { LiveObjects } from '../../delivery/live.js';
import { openBranch, readOnlyBranch } from '../../git/branch.js';
import { openSource } from '../../git/source.js';
import { openRegistries } from '../../image/registry/registries.js';
import { readOnly } from '../../kubernetes/client/read-only.js';
import type { Cluster } from '../../kubernetes/cluster.js';
import { ignoreForbidden } from '../../kubernetes/cluster.js';
import { freeLease, heldBy, leaseOf, newestSource } from '../../release/lock.js';
import { LockedRelease } from '../../release/locked-release.js';
import { readRecord } from '../../release/record.js';
import { unlessAborted } from '../../system/abort.js';
import type { Logger } from '../../system/logger.js';
import { once } from '../../system/once.js';
import { keepVisible } from '../../system/redact.js';
import type { Context, Past, ReadContext, RunOptions } from '../../tasks/run-context.js';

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
  locked: LockedRelease | undefined;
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
    const { connect } = await import('../../kubernetes/client/connect.js');
    this.#connected = await connect({ kubeconfig, context: project.environment.context, warn });
    keepVisible(this.#connected.identity.context, this.#connected.identity.namespace);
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

  async lock(logger: Logger): Promise<LockedRelease> {
    this.locked = new LockedRelease(await this.#cluster(), await this.release());
    await this.locked.take(logger, await unlessAborted(this.freeLease(), logger.signal));
    return this.locked;
  }

  read(logger: Logger): ReadContext {
    const { project, options, steps } = this.setting;
    return {
      ...logger,
      ...{ project, options, steps },
      registries: this.#registries().readOnly(),
      source: this.source,
      branch: () => this.#branch().then((branch) => branch && readOnlyBranch(branch)),
      cluster: () => this.#cluster().then(readOnly),
      namespace: this.namespace,
      live: this.#live,
      past: async () => {
        if (!this.locked) return this.#unlockedPast();
        const { record, newestSource, madeNamespace, rolledBack } = this.locked;
        return { record, newestSource, madeNamespace, rolledBack };
      },
    };
  }

  write(logger: Logger, hooks: Partial<Pick<Context, 'save' | 'undid' | 'undoCause'>> = {}): Context {
    return {
      ...this.read(logger),
      registries: this.#registries(),
      branch: this.#branch,
      cluster: async () => this.locked?.cluster ?? this.#cluster(),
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
