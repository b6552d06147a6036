import { referenceOf } from '../../../src/image/image.js';
import { gitOpsService } from '../../support/controllers/service.js';
import { JSON_OUTPUT, shipJson } from '../../support/releases.js';
import { startShip } from '../../support/ship.js';

export const imageOf = ({ images: [image] }) => referenceOf(image);

/** Runs ship, and checks how it ended. */
export async function ends({ expect }, expected, place, ...args) {
  const result = await shipJson(place, ...args);
  expect(result, JSON.stringify([result.failure, result.undo]) + result.stderr).toMatchObject(expected);
  return result;
}

export const DEPLOYED = { exitCode: 0, outcome: 'deployed' };

/** A service whose first release is up. */
export async function released(delivery, test, options = {}) {
  const service = await gitOpsService(delivery, test, options);
  return Object.assign(service, { good: imageOf(await ends(test, DEPLOYED, service)) });
}

/** Starts a release while the controller is paused. Resolves once it is pushed, and ship waits. */
export async function held({ controller }, place) {
  controller.pause();
  const run = await startShip(place, JSON_OUTPUT);
  await run.printed(/waiting for (Argo CD|Flux) to apply/);
  return run;
}
