import { UsageError } from '../failure/error.js';
import type { Delivery } from './delivery.js';

export const delivery: Delivery = (() => {
  throw new UsageError({ reason: 'Unsupported', message: 'this version has no "delivery: argocd"' });
})();
