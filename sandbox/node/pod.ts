import { setTimeout as sleep } from 'node:timers/promises';
import type { Api } from './api.js';
import { mountFailure } from './configuration.js';
import { type Role, SimulatedContainer } from './container.js';
import { RETRY_MS } from './creation.js';
import { eventRecorder, type RecordEvent } from './events.js';
import { type Pod, type PodStatus, timestamp } from './objects.js';
import { type PodFacts, podStatus } from './status.js';

/** Set on a pod, it has the node evict that pod as if memory were short. */
export const EVICT_ANNOTATION = 'sandbox/evict';
/** Set on a pod, it has its containers crash once. */
export const CRASH_ANNOTATION = 'sandbox/crash';

const START_MS = 300;
const LOW_MEMORY = 'The node was low on resource: memory. Threshold quantity: 100Mi, available: 64Mi. ';

/** One pod on the node, from its volumes to its deletion. */
export class SimulatedPod {
  readonly containers: SimulatedContainer[];
  private readonly facts: PodFacts;
  private readonly path: string;
  private readonly event: RecordEvent;
  private readonly halt = new AbortController();
  private status?: PodStatus;
  private sent = '';
  private writing: Promise<unknown> = Promise.resolve();
  private stopping?: Promise<void>;
  private deleting?: Promise<void>;

  constructor(
    private readonly api: Api,
    registry: string,
    readonly pod: Pod,
    readonly ip: string,
  ) {
    this.path = `/api/v1/namespaces/${pod.metadata.namespace}/pods/${pod.metadata.name}`;
    this.event = eventRecorder(api, pod);
    const calls = { event: this.event, changed: () => this.report(), diskFilled: () => this.evictForStorage() };
    const around = { api, registry, pod, ip, signal: this.halt.signal, ...calls };
    this.containers = [
      ...(pod.spec.initContainers ?? []).map(
        (spec) => new SimulatedContainer(spec, spec.restartPolicy === 'Always' ? 'sidecar' : 'init', around),
      ),
      ...pod.spec.containers.map((spec) => new SimulatedContainer(spec, 'main', around)),
    ];
    this.facts = { containers: this.containers, ended: false };
    this.background(this.run());
  }

  /** Takes the pod as it now is in the API server. */
  update({ metadata }: Pod): void {
    if (metadata.deletionTimestamp) this.deleting ??= this.delete(metadata.deletionGracePeriodSeconds ?? 0);
    else if (metadata.annotations?.[EVICT_ANNOTATION]) this.evict(LOW_MEMORY, true);
    else if (metadata.annotations?.[CRASH_ANNOTATION]) for (const container of this.containers) container.crashOnce();
  }

  /** The object is gone. */
  forget(): void {
    this.halt.abort();
    for (const container of this.containers) container.kill();
  }

  private async run(): Promise<void> {
    const pause = (ms: number) => sleep(ms, undefined, { signal: this.halt.signal });
    this.report();
    for (; ; await pause(RETRY_MS)) {
      const failure = await mountFailure(this.api, this.pod);
      if (!failure) break;
      this.event('Warning', 'FailedMount', failure);
    }
    await pause(START_MS);
    this.facts.ip = this.ip;
    for (const container of this.having('init', 'sidecar')) {
      if (container.role === 'sidecar') {
        this.background(container.run());
        while (!container.status.started) await pause(50);
      } else {
        await container.run();
        if (!container.status.ready) return this.stop();
      }
    }
    await Promise.all(this.having('main').map((container) => container.run()));
    return this.stop();
  }

  private stop(graceSeconds = this.pod.spec.terminationGracePeriodSeconds ?? 30): Promise<void> {
    this.stopping ??= (async () => {
      this.halt.abort();
      await Promise.all(this.having('init', 'main').map((container) => container.stop(graceSeconds)));
      await Promise.all(this.having('sidecar').map((container) => container.stop(graceSeconds)));
      this.facts.ended = true;
      this.report();
    })();
    return this.stopping;
  }

  private async delete(graceSeconds: number): Promise<void> {
    // Job and StatefulSet controllers wait for the final phase, so it is written first.
    await this.stop(graceSeconds);
    await this.writing;
    await this.api.send('DELETE', this.path, { gracePeriodSeconds: 0, preconditions: { uid: this.pod.metadata.uid } });
  }

  private evictForStorage(): void {
    const limits = this.pod.spec.containers.map(({ resources }) => resources?.limits?.['ephemeral-storage']);
    const limit = limits.find(Boolean);
    if (limit) this.evict(`Pod ephemeral local storage usage exceeds the total limit of containers ${limit}. `, false);
  }

  private evict(message: string, nodePressure: boolean): void {
    if (this.stopping) return;
    this.facts.eviction = { message, nodePressure };
    this.event('Warning', 'Evicted', message);
    void this.stop(0);
  }

  /** Writes are in order, and changes that come together go out as one. */
  private report(): void {
    this.writing = this.writing.then(() => {
      this.status = podStatus(this.facts, this.status, timestamp());
      const text = JSON.stringify(this.status);
      if (text === this.sent) return;
      this.sent = text;
      // With the uid, a pod of the same name that has replaced this one is left alone.
      const patch = { metadata: { uid: this.pod.metadata.uid }, status: this.status };
      return this.api.send('PATCH', `${this.path}/status`, patch);
    });
  }

  private having(...roles: Role[]): SimulatedContainer[] {
    return this.containers.filter(({ role }) => roles.includes(role));
  }

  private background(work: Promise<void>): void {
    work.catch((error) => {
      if (!this.halt.signal.aborted) console.error(`The simulated node lost ${this.path}:`, error);
    });
  }
}
