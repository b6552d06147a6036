import { afterAll } from 'vitest';
import { scratch } from '../support/sandbox.js';
import { ship } from '../support/ship.js';
import type { Setting } from './fixtures.js';

/** Today's build on the fixtures of `pin`. Call it in a suite: what is restored goes when that ends. */
export function today(pin: string): Setting {
  const endings = [];
  afterAll(() => Promise.all(endings.map((work) => work())));
  return { pin, ship, scratch, onEnd: (work) => endings.push(work) };
}
