import { it } from 'vitest';
import { withCluster } from '../support/sandbox.js';
import { program } from '../support/ship.js';
import { followTutorial } from '../support/tutorial.js';

withCluster('the tutorial', () => {
  it('runs as it is written, and prints what it shows', async () => followTutorial(await program()));
});
