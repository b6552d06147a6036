import type { Severity } from '../../config/project.js';
import type { Platform } from '../../image/registry/formats.js';
import { Answers, type Question } from '../../kubernetes/lookup.js';
import { Field } from '../../kubernetes/objects/field.js';
import { type KubeObject, keyOf, type ObjectRef, typeOf } from '../../kubernetes/objects/object.js';
import { LabelIndex } from '../../kubernetes/objects/selector.js';
import type { Manifest } from '../../manifests/manifest.js';
import { groupBy } from '../../system/data.js';
import { once } from '../../system/once.js';
import { LIMIT_RANGES } from '../capacity/cluster-state.js';
import { type Admitted, admit, defaultsOf } from '../capacity/resources.js';
import { type Autoscaler, autoscalersOf, replicasOf, type Workload, workloadsOf } from '../capacity/workload.js';
import { type Service, servicesOf, servingOf } from './services.js';

/** `message` is said of the object, and gives the reason. It never quotes a value that may be secret. */
export type Problem = {
  /** The offending field, or the place where one is missing. */
  at: Field;
  message: string;
  remedy: string;
  /** In place of the rule's own, where the harm is less or less sure. */
  severity?: Severity;
};

export interface Rule {
  /** Users write it in `ship.yaml` and in waivers, so it never changes. */
  name: string;
  /** An error only for what will break this release. */
  severity: Severity;
  /** What it finds. The reference adds the comment on the rule's name. */
  summary: string;
  /** The API server refuses this too, so where its dry run has spoken the rule keeps quiet. */
  refusedByServer?: true;
  /** What it would like to know of the cluster. `check` must do without the answers. */
  asks?(release: Release): Iterable<Question>;
  /** Takes time in proportion to the release, and any object however malformed. */
  check(release: Release): Iterable<Problem>;
}

export const containerName = (container: Field) => `container ${container.at('name').text ?? container.key}`;

/** What the rules need to know besides the manifests. */
export type LintInput = {
  /** Of the objects that name none. */
  namespace: string;
  /** Whether ship puts its own tag on this image. */
  setsImage?(reference: string): boolean;
  /** What an image is built for. Empty where that is not known. */
  platformsOf?(reference: string): Platform[];
  /** Whether this release deletes a live object that has left its manifests. */
  prunes?(live: KubeObject): boolean;
  /** A pipeline step, or another application of the same controller, may supply what the manifests lack. */
  othersMaySupply?: boolean;
};

/** The objects, indexed so that no rule searches them twice. */
export class Release {
  readonly objects: KubeObject[];
  readonly workloads: Workload[];
  readonly autoscalers: Autoscaler[];
  readonly pods: LabelIndex<Workload>;
  readonly services: Service[];
  /** For each workload behind a Service, the containers that take its traffic. */
  readonly serving: ReturnType<typeof servingOf>;
  /** What the cluster said. Empty offline. */
  readonly answers = new Answers();
  /** Whether the cluster was asked. */
  online = false;

  readonly #byType: Map<string, KubeObject[]>;
  readonly #byKey: Map<string, KubeObject>;
  readonly #workloads: Map<string, Workload>;
  readonly #autoscalers: Map<string, Autoscaler>;

  constructor(
    readonly manifests: readonly Manifest[],
    readonly circumstances: LintInput,
    /** Of a manifest's file. Empty where it cannot be read. */
    readonly textOf: (file: string) => string,
  ) {
    const { namespace } = circumstances;
    this.objects = manifests.map(({ object }) => object);
    this.#byType = groupBy(this.objects, typeOf);
    this.#byKey = new Map(this.objects.map((object) => [keyOf(this.refOf(object)), object]));
    this.workloads = workloadsOf(this.objects, namespace);
    this.#workloads = new Map(this.workloads.map((workload) => [workload.id, workload]));
    this.autoscalers = autoscalersOf(this.objects, namespace);
    this.#autoscalers = new Map(this.autoscalers.map((autoscaler) => [autoscaler.target, autoscaler]));
    this.pods = new LabelIndex(this.workloads);
    this.services = servicesOf(this.all('Service'), namespace, this.pods);
    this.serving = servingOf(this.services);
  }

  /** Types are as `Service` or `Deployment.apps`. */
  all(...types: string[]): Field[] {
    return types.flatMap((type) => this.#byType.get(type) ?? []).map((object) => Field.of(object));
  }

  refOf({ apiVersion, kind, metadata }: KubeObject): Required<ObjectRef> {
    return { apiVersion, kind, name: metadata.name, namespace: metadata.namespace || this.circumstances.namespace };
  }

  own(ref: ObjectRef): KubeObject | undefined {
    return this.#byKey.get(keyOf(ref));
  }

  /** The release's, or else the cluster's. Null where there will be none; undefined where that is not known. */
  find(ref: ObjectRef): KubeObject | null | undefined {
    return this.own(ref) ?? (this.isPruned(ref) ? null : this.answers.get(ref));
  }

  isPruned(ref: ObjectRef): boolean {
    const live = this.answers.get(ref);
    return Boolean(live && !this.own(ref) && this.circumstances.prunes?.(live));
  }

  targetOf({ target }: Autoscaler): Workload | undefined {
    return this.#workloads.get(target);
  }

  /** The fewest pods that it has between rollouts. */
  replicasOf(workload: Workload): number {
    return this.#autoscalers.get(workload.id)?.least ?? replicasOf(workload);
  }

  /** For the `asks` of a rule that reads `admitted`. */
  limitRanges(): Question[] {
    return [...new Set(this.workloads.map(({ namespace }) => namespace))].map((namespace) => ({
      ...LIMIT_RANGES,
      namespace,
    }));
  }

  /** Each workload's resources, with its namespace's defaults. Not before the cluster has answered. */
  readonly admitted = once((): Map<Workload, Admitted> => {
    const live = this.limitRanges().flatMap((question) => this.answers.list(question) ?? []);
    const defaults = defaultsOf([...live, ...(this.#byType.get('LimitRange') ?? [])], this.circumstances.namespace);
    return new Map(this.workloads.map((workload) => [workload, admit(workload, defaults.get(workload.namespace))]));
  });
}
