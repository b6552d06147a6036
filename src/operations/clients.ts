import { isDirect, type Project, writeTimeoutOf } from '../config/project.js';
import type { Overrides } from '../config/release-projects.js';
import type { Controller } from '../delivery/gitops/application.js';
import { LiveObjects } from '../delivery/live.js';
import { readOnly } from '../kubernetes/client/connect.js';
import { noCluster } from '../kubernetes/client/no-cluster.js';
import { type Cluster, ignoreForbidden } from '../kubernetes/cluster.js';
import type { KubeObject } from '../kubernetes/objects/object.js';
import type { ReleaseId } from '../kubernetes/objects/ownership-labels.js';
import { heldBy, isFree, leaseOf, newestSource, undoingTo } from '../release/lock.js';
import type { LockedRelease } from '../release/locked-release.js';
import { type Past, readRecord } from '../release/record.js';
import type { Logger } from '../system/logger.js';
import { once } from '../system/once.js';
import type { Context, ReadContext, RunOptions } from '../tasks/context.js';
import { Connections } from './connections.js';

export type Setting = {
  project: Project;
  options: RunOptions;
  kubeconfig?: string;
  /** The flags that are worked into `project`. */
  overrides?: Overrides;
  /** Shared with the other releases of the command. */
  connections?: Connections;
};

type Purpose = Pick<ReadContext, 'intent' | 'access' | 'warn'> &
  Partial<Pick<ReadContext, 'steps' | 'irreversible'>> & {
    /** The release's lock and record, once the run has asked for them. */
    locked?(): LockedRelease | undefined;
    /** What the release has in common with the others of its run. */
    joint?: Pick<Context, 'jointCommit' | 'undoneWith' | 'moves'>;
  };

/** One release's connections, each made when a step first asks for it. */
export class Clients {
  readonly #connections: Connections;
  #live: Promise<LiveObjects> | undefined;
  #past: Promise<Past> | undefined;

  constructor(
    private readonly setting: Setting,
    private readonly purpose: Purpose,
  ) {
    this.#connections = setting.connections ?? new Connections();
  }

  readonly #registries = () => this.#connections.registries(this.setting.project.insecureRegistries);
  readonly #source = once(() => this.#connections.source(this.setting.project.dir));

  readonly #branch = once(async () => {
    const { dir, environment } = this.setting.project;
    return environment.git && this.#connections.branch({ dir, config: environment.git, warn: this.purpose.warn });
  });

  #connect(context: string | undefined): Promise<Cluster> {
    const { project, kubeconfig } = this.setting;
    const writeTimeoutMs = writeTimeoutOf(project.environment);
    return this.#connections.cluster({ kubeconfig, context, writeTimeoutMs, warn: this.purpose.warn });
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

  /** As of now. */
  async lease(): Promise<KubeObject | undefined> {
    const [cluster, release] = await Promise.all([this.cluster(), this.release()]);
    return cluster.get(leaseOf(release));
  }

  /** What earlier runs left. Without the lock, that is as it was first seen. */
  readonly past = async (): Promise<Past> => {
    const locked = this.purpose.locked?.();
    if (locked) return locked.past;
    this.#past ??= this.#readPast();
    return this.#past;
  };

  async #readPast(): Promise<Past> {
    const empty = { history: [], inventory: [] };
    if (!isDirect(this.setting.project.environment)) return { record: empty };
    const [cluster, release] = await Promise.all([this.cluster(), this.release()]);
    // A preview may have no right to read these. Preflight says so.
    const [record = empty, lease] = await Promise.all([
      readRecord(cluster, release, {}).catch(ignoreForbidden),
      this.lease().catch(ignoreForbidden),
    ]);
    const holder = heldBy(lease, cluster.now());
    return {
      record,
      newestSource: newestSource(lease),
      undoingTo: undoingTo(lease),
      heldBy: holder,
      abandoned: !holder && !isFree(lease),
      leaseVersion: lease?.metadata.resourceVersion,
    };
  }

  async release(): Promise<ReleaseId> {
    return { namespace: await this.#namespace(), name: this.setting.project.environment.release };
  }

  /** Tells one lock from another, and orders them. */
  async lockKey(): Promise<string> {
    const [{ namespace, name }, { identity }] = await Promise.all([this.release(), this.cluster()]);
    return [namespace, name, identity.context].join(' ');
  }

  /** After a write, what was read of the cluster is out of date. */
  forgetLive(): void {
    this.#live = undefined;
    this.#past = undefined;
  }

  read(logger: Logger): ReadContext {
    const { project, options } = this.setting;
    const { intent, access, steps = [], irreversible = () => [], joint } = this.purpose;
    return {
      ...logger,
      ...{ project, options, intent, access, steps, irreversible },
      ...joint,
      registries: this.#registries().readOnly(),
      source: this.#source,
      branch: () => this.#branch().then((branch) => branch?.reader),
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
      past: this.past,
    };
  }

  write(logger: Logger, hooks: Partial<Pick<Context, 'save' | 'undid' | 'undoCause'>> = {}): Context {
    return {
      ...this.read(logger),
      registries: this.#registries(),
      branch: () => this.#branch().then((branch) => branch?.writer),
      controller: this.#controller,
      cluster: async () => this.purpose.locked?.()?.cluster ?? this.cluster(),
      // Nothing undoes an undo.
      save: async () => {},
      undid: () => {},
      ...hooks,
    };
  }

  close(): void {
    if (!this.setting.connections) this.#connections.close();
  }
}
