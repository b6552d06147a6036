import type { Environment } from '../config/project.js';
import { UsageError } from '../failure/error.js';
import type { Delivery } from './delivery.js';

export async function deliveryOf({ delivery }: Pick<Environment, 'delivery'>): Promise<Delivery> {
  switch (delivery) {
    case 'apply':
      return (await import('./apply.js')).delivery;
    case 'none':
      return (await import('./none.js')).delivery;
    default:
      throw new UsageError({
        reason: 'Unsupported',
        message: `this version has no "delivery: ${delivery}"`,
        remedy: 'Use apply or none.',
      });
  }
}
