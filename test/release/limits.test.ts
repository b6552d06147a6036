import { randomBytes } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../../src/kubernetes/client/connect.js';
import { LockedRelease } from '../../src/release/locked-release.js';
import { readRecord } from '../../src/release/record.js';
import { listRecordSecrets, readRecordSecrets, writeRecordSecrets } from '../../src/release/record-secrets.js';
import { createNamespace, sandbox, withCluster } from '../support/sandbox.js';

withCluster("the API server's limits", () => {
  test('leave room for the longest release name, and for a value that no single Secret holds', async () => {
    const cluster = await connect({ kubeconfig: sandbox.kubeconfig, warn() {} });
    onTestFinished(cluster.close);
    const release = { namespace: await createNamespace('limits'), name: 'n'.repeat(63) };
    const locked = new LockedRelease(cluster, release);
    await locked.take({ progress() {} });
    const value = randomBytes(1_100_000).toString('base64');
    const manifests = await writeRecordSecrets(locked.cluster, release, '1000.objects', value);
    await locked.write({ number: 1000, status: 'deployed', images: [], journal: [], manifests });
    await locked.lock.free();

    const { history } = await readRecord(cluster, release, {});
    expect(await listRecordSecrets(cluster, release)).toHaveLength(2);
    expect((await readRecordSecrets(cluster, release, history[0].manifests)) === value).toBe(true);
  });
});
