import { RegistryError } from '../../image/registry/errors.js';
import { hasStatus } from '../../kubernetes/cluster.js';
import { ShipError } from '../../system/errors.js';
import { NetworkError } from '../../system/http/network-error.js';

/** Whether a step failed for what this job may not reach, rather than for something in the release. */
export function lacksAccess(error: unknown): boolean {
  if (error instanceof NetworkError || error instanceof RegistryError || hasStatus(error, 401, 403)) return true;
  return error instanceof ShipError && ['Forbidden', 'Unauthorized', 'SecretMissing'].includes(error.failure.reason);
}
