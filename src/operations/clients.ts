import { isDirect, type Project, writeTimeoutOf } from '../config/project.js';
import type { Controller } from '../delivery/gitops/application.js';
import { LiveObjects } from '../delivery/live.js';
import { openBranch, readOnlyBranch } from '../git/branch.js';
import { openSource } from '../git/source.js';
import { openRegistries } from '../image/registry/repository.js';
import { connect, readOnly } from '../kubernetes/client/connect.js';
import { noCluster } from '../kubernetes/client/no-cluster.js';
import { type Cluster, ignoreForbidden } from '../kubernetes/cluster.js';
import type { ReleaseId } from '../kubernetes/objects/ownership-labels.js';
import { heldBy, leaseOf, newestSource, undoingTo } from '../release/lock.js';
import type { LockedRelease } from '../release/locked-release.js';
import { type Past, readRecord } from '../release/record.js';
import type { Logger } from '../system/logger.js';
import { once } from '../system/once.js';
import { keepVisible } from '../system/redact.js';
import type { Context, ReadContext, RunOptions } from '../tasks/context.js';

export type Setting = { project: Project; options: RunOptions; kubeconfig?: string };

type Purpose = Pick<ReadContext, 'intent' | 'access' | 'warn'> &
  Partial<Pick<ReadContext, 'steps' | 'irreversible'>> & {
    /** The release's lock and record, once the run has asked for them. */
    locked?(): LockedRelease | undefined;
  };

/** One run's connections, each made when a step first asks for it. */
export class Clients {
  readonly #connected: Cluster[] = [];
  #live: Promise<LiveObjects> | undefined;

  constructor(
    private readonly setting: Setting,
    private readonly purpose: Purpose,
  ) {}

  readonly #registries = once(() => openRegistries({ insecure: this.setting.project.insecureRegistries }));
  readonly #source = once(() => openSource(this.setting.project.dir));

  readonly #branch = once(async () => {
    const { dir, environment } = this.setting.project;
    return (
      environment.git &&
      openBranch({ source: await this.#source(), dir, config: environment.git, warn: this.purpose.warn })
    );
  });

  async #connect(context: string | undefined): Promise<Cluster> {
    const { project, kubeconfig } = this.setting;
    const cluster = await connect({
      kubeconfig,
      context,
      writeTimeoutMs: writeTimeoutOf(project.environment),
      warn: this.purpose.warn,
    });
    keepVisible(cluster.identity.context, cluster.identity.namespace);
    this.#connected.push(cluster);
    return cluster;
  }

  /** The one that the workloads run in. */
  readonly cluster = once(async () => {
    const { context, targetContext, argocd } = this.setting.project.environment;
    return argocd && !targetContext
      ? noCluster('Name its context as targetContext in ship.yaml.')
      : this.#connect(targetContext ?? context);
  });

  readonly #controller = once(async (): Promise<Controller> => {
    const { context, targetContext, argocd } = this.setting.project.environment;
    if (argocd) return (await import('../delivery/gitops/argocd-api.js')).argoApi(argocd);
    return targetContext ? this.#connect(context) : this.cluster();
  });

  readonly #application = once(async () => {
    const { findApplication } = await import('../delivery/gitops/delivery.js');
    return findApplication(this.setting.project.environment, await this.#controller());
  });

  readonly #namespace = once(async () => {
    const { environment } = this.setting.project;
    if (isDirect(environment)) return environment.namespace ?? (await this.cluster()).identity.namespace;
    const asks = environment.delivery !== 'none' && this.purpose.access.has('cluster-read');
    // What someone else applies from Git must not depend on this machine's kubeconfig.
    return (asks ? (await this.#application()).namespace : undefined) ?? environment.namespace ?? 'default';
  });

  readonly #unlockedPast = once(async (): Promise<Past> => {
    const empty = { history: [], inventory: [] };
    if (!isDirect(this.setting.project.environment)) return { record: empty };
    const [cluster, release] = await Promise.all([this.cluster(), this.release()]);
    // A preview may have no right to read these. Preflight says so.
    const [record = empty, lease] = await Promise.all([
      readRecord(cluster, release, {}).catch(ignoreForbidden),
      cluster.get(leaseOf(release)).catch(ignoreForbidden),
    ]);
    return {
      record,
      newestSource: newestSource(lease),
      undoingTo: undoingTo(lease),
      heldBy: heldBy(lease, cluster.now()),
    };
  });

  async release(): Promise<ReleaseId> {
    return { namespace: await this.#namespace(), name: this.setting.project.environment.release };
  }

  /** After a write, what was read of the cluster is out of date. */
  forgetLive(): void {
    this.#live = undefined;
  }

  read(logger: Logger): ReadContext {
    const { project, options } = this.setting;
    const { intent, access, steps = [], irreversible = () => [], locked } = this.purpose;
    return {
      ...logger,
      ...{ project, options, intent, access, steps, irreversible },
      registries: this.#registries().readOnly(),
      source: this.#source,
      branch: () => this.#branch().then((branch) => branch && readOnlyBranch(branch)),
      cluster: () => this.cluster().then(readOnly),
      namespace: this.#namespace,
      application: this.#application,
      controller: () =>
        this.#controller().then(({ identity, resource, get, tryPatch }) => ({ identity, resource, get, tryPatch })),
      live: () => {
        this.#live ??= this.cluster().then(
          (cluster) => new LiveObjects(readOnly(cluster), project.environment.release),
        );
        return this.#live;
      },
      past: async () => locked?.()?.past ?? this.#unlockedPast(),
    };
  }

  write(logger: Logger, hooks: Partial<Pick<Context, 'save' | 'undid' | 'undoCause'>> = {}): Context {
    return {
      ...this.read(logger),
      registries: this.#registries(),
      branch: this.#branch,
      controller: this.#controller,
      cluster: async () => this.purpose.locked?.()?.cluster ?? this.cluster(),
      // Nothing undoes an undo.
      save: async () => {},
      undid: () => {},
      ...hooks,
    };
  }

  close(): void {
    for (const cluster of this.#connected) cluster.close();
  }
}
