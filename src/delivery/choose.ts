import type { Environment } from '../config/project.js';
import type { Delivery } from './delivery.js';

const DELIVERIES = {
  apply: () => import('./apply/delivery.js'),
  helm: () => import('./helm/delivery.js'),
  argocd: () => import('./argocd.js'),
  flux: () => import('./flux.js'),
  none: () => import('./none.js'),
};

export async function deliveryOf({ delivery }: Pick<Environment, 'delivery'>): Promise<Delivery> {
  return (await DELIVERIES[delivery]()).delivery;
}
