import { it } from 'vitest';
import { connect } from '../../src/kubernetes/client/connect.js';
import { isFree, leaseOf } from '../../src/release/lock.js';
import { LockedRelease } from '../../src/release/locked-release.js';
import { createNamespace, withCluster } from '../support/sandbox.js';

const logger = { signal: new AbortController().signal, progress() {} };
const revision = (number) => ({ number, status: 'deployed', journal: [] });

withCluster('a lease that was seen free', () => {
  it.concurrent.for(['untouched', 'used', 'held', 'deleted'])(
    'and is then %s gives the lock, with the record as its last holder left it',
    async (since, { expect, onTestFinished }) => {
      const cluster = await connect({ warn() {} });
      onTestFinished(() => cluster.close());
      const release = { namespace: await createNamespace('locked'), name: 'shop' };
      const [first, other, ours] = [1, 2, 3].map(() => new LockedRelease(cluster, release));
      await first.take(logger);
      await first.write(revision(1));
      expect(await cluster.get(leaseOf(release))).not.toSatisfy(isFree);
      await first.lock.free();
      const seen = await cluster.get(leaseOf(release));

      const hasRival = since === 'used' || since === 'held';
      let finishing;
      const finish = () => (finishing ??= other.write(revision(2)).then(() => other.lock.free()));
      if (hasRival) await other.take(logger);
      if (since === 'used') await finish();
      if (since === 'deleted') await cluster.delete(leaseOf(release));
      await ours.take({ ...logger, progress: finish }, seen);

      expect(ours.record.history.map(({ number }) => number)).toEqual(hasRival ? [1, 2] : [1]);
      expect((await cluster.get(leaseOf(release))).spec.holderIdentity).toBeTruthy();
      await ours.lock.free();
    },
  );
});
