import { AUTOSCALING_RULES } from './autoscaling.js';
import { duplicateObject } from './duplicates.js';
import { IMAGE_RULES } from './images.js';
import { PROBE_RULES } from './probes.js';
import { REFERENCE_RULES } from './references.js';
import { RESOURCE_RULES } from './resources.js';
import { ROLLING_RULES } from './rolling.js';
import { ROUTING_RULES } from './routing.js';
import type { Rule } from './rule.js';
import { SECRET_RULES } from './secrets.js';
import { SHUTDOWN_RULES } from './shutdown.js';
import { unservedVersion } from './versions.js';
import { unknownWaiver } from './waivers.js';

const ON_MANIFESTS = [
  ...IMAGE_RULES,
  ...PROBE_RULES,
  ...SHUTDOWN_RULES,
  ...ROLLING_RULES,
  ...RESOURCE_RULES,
  ...AUTOSCALING_RULES,
  ...REFERENCE_RULES,
  ...ROUTING_RULES,
  duplicateObject,
  ...SECRET_RULES,
  unservedVersion,
];

export const RULES: readonly Rule[] = [...ON_MANIFESTS, unknownWaiver(ON_MANIFESTS)];
