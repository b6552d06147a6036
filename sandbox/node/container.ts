import { randomBytes } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import {
  type Behaviour,
  backOff,
  behaviourOf,
  COMPLETED,
  CRASHED,
  type Exit,
  fatalProbe,
  KILLED,
  preStopMs,
  probeFailure,
} from './behaviour.js';
import { type Creation, createContainer } from './creation.js';
import type { RecordEvent } from './events.js';
import type { Image, Waiting } from './images.js';
import { Log } from './logs.js';
import { type Container, type ContainerStatus, podLabel, timestamp } from './objects.js';

export type Role = 'init' | 'sidecar' | 'main';
export type Surroundings = Omit<Creation, 'wait'> & { ip: string; changed(): void; diskFilled(): void };

type Process = { behaviour: Behaviour; env: Image['env']; log: Log; listening: boolean; timers: NodeJS.Timeout[] };

/** A kubelet looks at its containers once a second. */
const RELIST_MS = 1000;
const ORDER_MS = 200;

/** One container of a pod, through all its restarts. */
export class SimulatedContainer {
  readonly status: ContainerStatus;
  /** By container id. */
  readonly logs = new Map<string | undefined, Log>();
  process?: Process;
  private readonly event: RecordEvent;
  private crash?: () => void;

  constructor(
    readonly spec: Container,
    readonly role: Role,
    private readonly around: Surroundings,
  ) {
    const { name, image } = spec;
    const state = { waiting: { reason: around.pod.spec.initContainers ? 'PodInitializing' : 'ContainerCreating' } };
    this.status = { name, image, imageID: '', restartCount: 0, ready: false, started: false, state, lastState: {} };
    const fieldPath = `spec.${role === 'main' ? 'containers' : 'initContainers'}{${name}}`;
    this.event = (type, reason, message) => around.event(type, reason, message, fieldPath);
  }

  /** Resolves when the container has ended for good. It never does once the pod is told to stop. */
  async run(): Promise<void> {
    const { pod } = this.around;
    const policy = this.role === 'sidecar' ? 'Always' : pod.spec.restartPolicy;
    const task = this.role === 'init' || policy !== 'Always';
    for (let restartCount = 0; ; restartCount++) {
      const creation = { ...this.around, event: this.event, wait: (waiting: Waiting) => this.wait(waiting) };
      const image = await createContainer(this.spec, creation);
      await this.live(this.start(image, restartCount, behaviourOf(image.env.FAULT, restartCount, task)));
      if (policy === 'Never' || (task && this.status.state?.terminated?.exitCode === 0)) return;
      await this.sleep(RELIST_MS);
      const { ms, text } = backOff(restartCount);
      if (ms === 0) continue;
      const { name } = this.spec;
      this.event('Warning', 'BackOff', `Back-off restarting failed container ${name} in pod ${podLabel(pod)}`);
      const message = `back-off ${text} restarting failed container=${name} pod=${podLabel(pod)}`;
      this.wait({ reason: 'CrashLoopBackOff', message });
      await this.sleep(ms);
    }
  }

  /** Ends the process, and reports nothing. */
  kill(): void {
    for (const timer of this.process?.timers ?? []) clearTimeout(timer);
    this.process?.log.end();
  }

  crashOnce(): void {
    this.crash?.();
  }

  /** preStop, SIGTERM, and SIGKILL when the grace period is over. */
  async stop(graceSeconds: number, why = `Stopping container ${this.spec.name}`): Promise<void> {
    const process = this.process;
    if (!process) return;
    this.event('Normal', 'Killing', why);
    const { ignoresSigterm } = process.behaviour;
    await delay(ignoresSigterm ? graceSeconds * 1000 : Math.min(preStopMs(this.spec), graceSeconds * 1000));
    if (this.process === process) this.end(ignoresSigterm ? KILLED : { ...COMPLETED, log: 'stopping' });
  }

  private start({ image, imageID, env }: Image, restartCount: number, behaviour: Behaviour): Process {
    this.process = { behaviour, env, log: new Log().setMaxListeners(0), listening: false, timers: [] };
    this.process.log.write('starting');
    const containerID = `simulated://${randomBytes(32).toString('hex')}`;
    this.logs.set(containerID, this.process.log);
    const started = !this.spec.startupProbe;
    const ready = started && this.role !== 'init' && !this.spec.readinessProbe;
    this.enter({ running: { startedAt: timestamp() } }, { image, imageID, containerID, restartCount, started, ready });
    this.event('Normal', 'Started', `Started container ${this.spec.name}`);
    return this.process;
  }

  private async live(process: Process): Promise<void> {
    const { behaviour } = process;
    if (behaviour.failsPostStart && this.spec.lifecycle?.postStart) return this.failPostStart();
    this.probe(process);
    if (behaviour.failsOneIn) this.takeOrders(process, behaviour.failsOneIn);
    if (behaviour.fillsDisk) process.timers.push(setTimeout(this.around.diskFilled, 3000));
    const fatal = fatalProbe(this.spec, behaviour);
    if (behaviour.ends && !(fatal && fatal.afterMs < behaviour.ends.afterMs)) {
      await this.sleep(behaviour.ends.afterMs);
      return this.end(behaviour.ends);
    }
    if (!fatal) {
      await new Promise<void>((resolve) => {
        this.crash ??= resolve;
      });
      return this.end(CRASHED);
    }
    await this.sleep(fatal.afterMs);
    const failure = probeFailure(this.spec, fatal.probe, this.around.ip, behaviour);
    this.event('Warning', 'Unhealthy', `${fatal.kind} probe failed: ${failure}`);
    const why = `Container ${this.spec.name} failed ${fatal.kind.toLowerCase()} probe, will be restarted`;
    await this.stop(this.around.pod.spec.terminationGracePeriodSeconds ?? 30, why);
  }

  private probe(process: Process): void {
    const { listensAfterMs, probeStatus, ends } = process.behaviour;
    const listen = () => {
      process.listening = true;
      if (probeStatus !== 200) return;
      Object.assign(this.status, { started: true, ready: this.role !== 'init' });
      this.around.changed();
    };
    if (listensAfterMs === 0) listen();
    else if (Number.isFinite(listensAfterMs)) process.timers.push(setTimeout(listen, listensAfterMs));
    const probe = this.spec.startupProbe ?? this.spec.readinessProbe;
    if (!probe || this.status.ready || ends) return;
    const failure = probeFailure(this.spec, probe, this.around.ip, process.behaviour);
    this.event('Warning', 'Unhealthy', `${this.spec.startupProbe ? 'Startup' : 'Readiness'} probe failed: ${failure}`);
  }

  private takeOrders({ log, timers }: Process, failsOneIn: number): void {
    let order = 0;
    const take = () =>
      log.write(
        ++order % failsOneIn ? `INFO order ${order} served` : `ERROR order ${order} failed: upstream timed out`,
      );
    timers.push(setInterval(take, ORDER_MS));
  }

  private failPostStart(): void {
    const { pod } = this.around;
    this.event('Warning', 'FailedPostStartHook', 'PostStartHook failed');
    this.event('Normal', 'Killing', 'FailedPostStartHook');
    this.end(COMPLETED);
    if (pod.spec.restartPolicy === 'Never') return;
    const command = this.spec.lifecycle?.postStart?.exec?.command?.join(' ');
    const hook = `Exec lifecycle hook ([${command}]) for Container "${this.spec.name}" in Pod "${podLabel(pod)}"`;
    const message = `${hook} failed - error: command '${command}' exited with 1: , message: ""`;
    this.wait({ reason: 'PostStartHookError', message });
  }

  private end({ exitCode, reason, log }: Exit): void {
    const { containerID, state, lastState } = this.status;
    if (log) this.process?.log.write(log);
    this.kill();
    this.process = undefined;
    // A kubelet keeps one dead container, so `previous` may name logs that are gone.
    this.logs.delete(lastState?.terminated?.containerID);
    const terminated = { exitCode, reason, containerID, startedAt: state?.running?.startedAt, finishedAt: timestamp() };
    this.enter({ terminated }, { started: false, ready: this.role === 'init' && exitCode === 0 });
  }

  private wait(waiting: Waiting): void {
    this.enter({ waiting }, {});
  }

  private enter(state: ContainerStatus['state'], change: ContainerStatus): void {
    if (this.status.state?.terminated) this.status.lastState = this.status.state;
    Object.assign(this.status, change, { state });
    this.around.changed();
  }

  private sleep(ms: number): Promise<void> {
    return delay(ms, undefined, { signal: this.around.signal });
  }
}
