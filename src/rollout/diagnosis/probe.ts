import type { Container } from '../../objects/pods.js';
import { type Event, lastSeen } from '../shapes.js';

export type ProbeName = 'startup' | 'readiness' | 'liveness';

/** As "readiness probe (GET /readyz on port 8080)". */
export function describeProbe(name: ProbeName, container: Container): string {
  const { httpGet, tcpSocket, grpc, exec } = container[`${name}Probe`] ?? {};
  const target =
    (httpGet?.port && `GET ${httpGet.path ?? '/'} on port ${httpGet.port}`) ??
    (tcpSocket?.port && `TCP port ${tcpSocket.port}`) ??
    (grpc?.port && `gRPC port ${grpc.port}`) ??
    // Its arguments may hold a password.
    (exec?.command && `command ${exec.command[0]}`);
  return target ? `${name} probe (${target})` : `${name} probe`;
}

/** The probe's last bad answer, not before `notBefore`. `events` are the container's, newest first. */
export function lastAnswer(name: ProbeName, events: Event[], notBefore = 0): string | undefined {
  const prefix = new RegExp(`^${name} probe (failed|errored)[^:]*:\\s*`, 'i');
  const event = events.find(
    (event) => event.reason === 'Unhealthy' && lastSeen(event) >= notBefore && prefix.test(event.message ?? ''),
  );
  return event && (event.message?.replace(prefix, '').trim() || 'a failure without output');
}

/** The probe for which the kubelet killed a run that began at `ranAt`. */
export function killingProbe(events: Event[], ranAt: number): ProbeName | undefined {
  const kills = events.filter((event) => event.reason === 'Killing' && lastSeen(event) > ranAt);
  return (['liveness', 'startup'] as const).find((name) =>
    kills.some((event) => event.message?.includes(`failed ${name} probe`)),
  );
}
