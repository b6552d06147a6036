import { randomBytes } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../../src/cluster/connect.js';
import { Custody } from '../../src/release/custody.js';
import { openParcel, storedParts, storeParcel } from '../../src/release/parcels.js';
import { readRecord } from '../../src/release/record.js';
import { createNamespace, sandbox, withCluster } from '../support/sandbox.js';

withCluster("the API server's limits", () => {
  test('leave room for the longest release name, and for a value that no single Secret holds', async () => {
    const cluster = await connect({ kubeconfig: sandbox.kubeconfig, warn() {} });
    onTestFinished(cluster.close);
    const release = { namespace: await createNamespace('limits'), name: 'n'.repeat(63) };
    const custody = new Custody(cluster, release);
    await custody.take({ progress() {} });
    const value = randomBytes(1_100_000).toString('base64');
    const manifests = await storeParcel(custody.cluster, release, '1000.objects', value);
    await custody.write({ number: 1000, status: 'deployed', images: [], journal: [], manifests });
    await custody.lock.free();

    const { history } = await readRecord(cluster, release, {});
    expect(await storedParts(cluster, release)).toHaveLength(2);
    expect((await openParcel(cluster, release, history[0].manifests)) === value).toBe(true);
  });
});
