import { ShipError } from '../system/errors.js';
import { someOf } from '../system/quantities.js';
import type { Verdict } from './verdict.js';

/** For an environment with `unchecked: fail`. */
export function refuseUnchecked(verdicts: Verdict[]): void {
  const [first, ...others] = verdicts.filter(({ health }) => health === 'unchecked');
  if (!first) return;
  const also = others.length > 0 ? `. Also unchecked: ${someOf(others.map(({ object }) => object))}` : '';
  throw new ShipError({
    stage: 'ready',
    reason: 'Unchecked',
    object: first.object,
    message: `its health is unchecked (${first.summary}), and the environment has unchecked: fail${also}`,
    remedy:
      'Give its kind a health rule in ship.yaml, and try that with ship diagnose --file; or set unchecked: allow.',
  });
}
