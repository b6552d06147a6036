import { inject } from 'vitest';
import { enterEnvironment } from '../../sandbox/isolation.js';

enterEnvironment(inject('sandbox').env);
