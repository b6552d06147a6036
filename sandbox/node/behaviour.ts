import type { Container, Probe } from './objects.js';

export type Exit = { exitCode: number; reason: string; log?: string };

/** What one run of a container does. It mirrors sandbox/app/service/serve.sh. */
export type Behaviour = {
  /** When it starts to answer. */
  listensAfterMs: number;
  /** Its answer to probes, and to everyone else. */
  probeStatus: number;
  httpStatus: number;
  /** Absent: it runs until it is stopped. */
  ends?: Exit & { afterMs: number };
  failsPostStart?: boolean;
  ignoresSigterm?: boolean;
  fillsDisk?: boolean;
  /** It logs a line for each order that it takes, and an error for one in so many. */
  failsOneIn?: number;
};

export const COMPLETED: Exit = { exitCode: 0, reason: 'Completed' };
export const KILLED: Exit = { exitCode: 137, reason: 'Error' };
export const CRASHED: Exit = { exitCode: 1, reason: 'Error', log: 'fatal: cannot open the database' };

const NEVER = Number.POSITIVE_INFINITY;
const BRIEF_MS = 100;
const CRASH = { listensAfterMs: NEVER, ends: { ...CRASHED, afterMs: BRIEF_MS } };

const FAULTS = new Map<string | undefined, Partial<Behaviour>>([
  ['crash', CRASH],
  ['oom', { listensAfterMs: NEVER, ends: { exitCode: 137, reason: 'OOMKilled', afterMs: BRIEF_MS } }],
  ['late-crash', { ends: { ...CRASHED, afterMs: 3000 } }],
  ['slow', { listensAfterMs: 5000 }],
  ['hang', { listensAfterMs: NEVER }],
  ['never-ready', { probeStatus: 503, httpStatus: 503 }],
  ['http-500', { httpStatus: 500 }],
  ['busy', { failsOneIn: 100 }],
  ['errors', { failsOneIn: 2 }],
  ['post-start', { failsPostStart: true }],
  ['ignore-sigterm', { ignoresSigterm: true }],
  ['fill-disk', { fillsDisk: true }],
]);

/** A `task` is an init container or a Job's container: it ends where a service would become ready. */
export function behaviourOf(fault: string | undefined, restartCount: number, task: boolean): Behaviour {
  const faulty = fault === 'flaky' && restartCount === 0 ? CRASH : FAULTS.get(fault);
  const behaviour: Behaviour = { listensAfterMs: 0, probeStatus: 200, httpStatus: 200, ...faulty };
  if (!task || behaviour.ends || behaviour.listensAfterMs === NEVER || behaviour.probeStatus !== 200) return behaviour;
  return { ...behaviour, ends: { ...COMPLETED, afterMs: behaviour.listensAfterMs + BRIEF_MS } };
}

/** The probe that gives up before the container answers, if one does. */
export function fatalProbe(container: Container, behaviour: Behaviour) {
  const kind = container.startupProbe ? 'Startup' : 'Liveness';
  const probe = container.startupProbe ?? container.livenessProbe;
  if (!probe) return undefined;
  const { initialDelaySeconds = 0, failureThreshold = 3, periodSeconds = 10 } = probe;
  const afterMs = (initialDelaySeconds + failureThreshold * periodSeconds) * 1000;
  const passesAfterMs = behaviour.probeStatus === 200 ? behaviour.listensAfterMs : NEVER;
  return afterMs < passesAfterMs ? { kind, probe, afterMs } : undefined;
}

/** What a kubelet says of a probe that fails. */
export function probeFailure(container: Container, probe: Probe, ip: string, behaviour: Behaviour): string {
  if (behaviour.listensAfterMs === 0) return `HTTP probe failed with statuscode: ${behaviour.probeStatus}`;
  const port = (probe.httpGet ?? probe.tcpSocket ?? probe.grpc)?.port;
  if (port === undefined) return '';
  const address = `${ip}:${container.ports?.find(({ name }) => name === port)?.containerPort ?? port}`;
  const refused = `dial tcp ${address}: connect: connection refused`;
  return probe.httpGet ? `Get "http://${address}${probe.httpGet.path}": ${refused}` : refused;
}

/** How long the preStop hook takes, where it is a plain sleep. */
export function preStopMs({ lifecycle }: Container): number {
  const command = lifecycle?.preStop?.exec?.command?.join(' ') ?? '';
  return Number(lifecycle?.preStop?.sleep?.seconds ?? /\bsleep (\d+)/.exec(command)?.[1] ?? 0) * 1000;
}

/** The first restart is immediate; then 10 s, doubling up to five minutes. */
export function backOff(restartCount: number): { ms: number; text: string } {
  const seconds = restartCount === 0 ? 0 : Math.min(300, 5 * 2 ** restartCount);
  return { ms: seconds * 1000, text: `${seconds >= 60 ? `${Math.floor(seconds / 60)}m` : ''}${seconds % 60}s` };
}
