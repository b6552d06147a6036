import { findArgo } from './gitops/argocd.js';
import { throughController } from './gitops/delivery.js';

export const delivery = throughController('Argo CD', findArgo);
