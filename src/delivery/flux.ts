import { findFlux } from '../controllers/flux.js';
import { throughController } from './through-controller.js';

export const delivery = throughController('Flux', findFlux);
