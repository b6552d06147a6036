import { throughController } from './gitops/delivery.js';
import { findFlux } from './gitops/flux.js';

export const delivery = throughController('Flux', findFlux);
