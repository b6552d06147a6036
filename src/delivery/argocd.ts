import { findArgo } from '../controllers/argocd.js';
import { throughController } from './through-controller.js';

export const delivery = throughController('Argo CD', findArgo);
