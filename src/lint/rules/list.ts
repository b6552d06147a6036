import { hpaDuplicate } from './autoscaling/hpa-duplicate.js';
import { hpaRange } from './autoscaling/hpa-range.js';
import { hpaReplicas } from './autoscaling/hpa-replicas.js';
import { hpaRequest } from './autoscaling/hpa-request.js';
import { hpaTarget } from './autoscaling/hpa-target.js';
import { imagePlatform } from './images/image-platform.js';
import { imageTag } from './images/image-tag.js';
import { livenessBudget } from './probes/liveness-budget.js';
import { livenessDependency } from './probes/liveness-dependency.js';
import { livenessEqualsReadiness } from './probes/liveness-equals-readiness.js';
import { probePort } from './probes/probe-port.js';
import { probeTimeout } from './probes/probe-timeout.js';
import { probeTrafficPort } from './probes/probe-traffic-port.js';
import { readinessProbe } from './probes/readiness-probe.js';
import { duplicateObject } from './references/duplicate-object.js';
import { missingKey } from './references/missing-key.js';
import { missingReference } from './references/missing-reference.js';
import { routeBackend } from './references/route-backend.js';
import { servicePort } from './references/service-port.js';
import { serviceSelector } from './references/service-selector.js';
import { cpuThrottling } from './resources/cpu-throttling.js';
import { memoryLimit } from './resources/memory-limit.js';
import { memoryUnit } from './resources/memory-unit.js';
import { overcommitClass } from './resources/overcommit-class.js';
import { requestAboveLimit } from './resources/request-above-limit.js';
import { requests } from './resources/requests.js';
import { disruptionBudget } from './rolling/disruption-budget.js';
import { minReadySeconds } from './rolling/min-ready-seconds.js';
import { progressDeadline } from './rolling/progress-deadline.js';
import { rolloutDowntime } from './rolling/rollout-downtime.js';
import { surgeVolume } from './rolling/surge-volume.js';
import { zeroSurge } from './rolling/zero-surge.js';
import type { Rule } from './rule.js';
import { exposedCredential } from './secrets/exposed-credential.js';
import { immutableChange } from './secrets/immutable-change.js';
import { plainSecret } from './secrets/plain-secret.js';
import { gracePeriod } from './shutdown/grace-period.js';
import { preStop } from './shutdown/pre-stop.js';
import { unservedVersion } from './versions/unserved-version.js';
import { unknownWaiver } from './waivers.js';

const ON_MANIFESTS = [
  imageTag,
  imagePlatform,
  readinessProbe,
  livenessEqualsReadiness,
  livenessDependency,
  livenessBudget,
  probeTimeout,
  probePort,
  probeTrafficPort,
  preStop,
  gracePeriod,
  zeroSurge,
  rolloutDowntime,
  surgeVolume,
  minReadySeconds,
  progressDeadline,
  disruptionBudget,
  requests,
  memoryLimit,
  requestAboveLimit,
  cpuThrottling,
  memoryUnit,
  overcommitClass,
  hpaTarget,
  hpaRequest,
  hpaReplicas,
  hpaDuplicate,
  hpaRange,
  missingReference,
  missingKey,
  serviceSelector,
  servicePort,
  routeBackend,
  duplicateObject,
  plainSecret,
  exposedCredential,
  immutableChange,
  unservedVersion,
];

export const RULES: readonly Rule[] = [...ON_MANIFESTS, unknownWaiver(ON_MANIFESTS)];
