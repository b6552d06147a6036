import type { Field } from '../../../kubernetes/objects/field.js';
import type { Release } from '../release.js';

export const runningContainers = ({ workloads }: Release) => workloads.flatMap(({ running }) => running);

export const probesOf = (container: Field) =>
  ['startupProbe', 'readinessProbe', 'livenessProbe'].map((key) => container.at(key)).filter(({ present }) => present);

/** What the probe does, as opposed to when. */
export const handlerOf = (probe: Field) =>
  ['httpGet', 'tcpSocket', 'grpc', 'exec'].map((key) => probe.at(key)).find(({ present }) => present);

// Kubernetes reads 0 as "the default" here.
export const periodOf = (probe: Field) => probe.at('periodSeconds').number || 10;

/** The seconds from a container's start until the probe gives up on it. */
export const budgetOf = (probe: Field) =>
  (probe.at('initialDelaySeconds').number ?? 0) + (probe.at('failureThreshold').number || 3) * periodOf(probe);

/** The number of the port that a probe calls, where it can be told. */
export function portNumberOf(probe: Field, container: Field): number | undefined {
  const port = handlerOf(probe)?.at('port');
  if (!port?.text) return port?.number;
  const named = container.at('ports').items.find((declared) => declared.at('name').text === port.text);
  return named?.at('containerPort').number;
}
