import { describe, expect, it } from 'vitest';
import { locate } from '../../../src/delivery/gitops/application.js';
import { findArgo } from '../../../src/delivery/gitops/argocd.js';
import { assessArgo } from '../../../src/delivery/gitops/argocd-status.js';
import { assessHelmRelease, assessKustomization, commitIn } from '../../../src/delivery/gitops/flux-status.js';
import { findMismatch, isApplied } from '../../../src/delivery/gitops/workloads.js';
import { deployment } from '../../support/releases.js';

const [OLD, OURS, LATER] = ['a', 'b', 'c'].map((digit) => digit.repeat(40));
const among =
  (...known) =>
  async (...revisions) =>
    revisions.some((one) => known.includes(one));
const question = (more = {}) => ({
  reached: among(OURS, LATER),
  asked: new Set<string>(),
  denied: new Set<string>(),
  unseen: false,
  charts: [],
  ...more,
});
const BLIND = { unseen: true };
const metadata = { name: 'shop', namespace: 'cd', generation: 2, resourceVersion: '7' };

/** As "behind, refresh", or "fails: SyncFailed". */
const gist = ({ stage, failure, doubtful, request, queued, warning, unchecked }: ReturnType<typeof JSON.parse>) =>
  failure
    ? `${doubtful ? 'may fail' : 'fails'}: ${failure.reason}`
    : [stage, request?.name, queued && 'queued', warning && 'warns', unchecked && 'unchecked']
        .filter(Boolean)
        .join(', ');

describe('an Argo CD Application', () => {
  const at = (second) => `2030-01-01T00:00:0${second}Z`;
  const op = (phase, revision, more = {}) => ({ phase, syncResult: { revision }, finishedAt: at(1), ...more });
  const out = (revision, more = {}) => ({
    sync: { status: 'OutOfSync', revision },
    resources: [{ kind: 'Deployment', name: 'api', status: 'OutOfSync', ...more }],
  });
  const error = { sync: { status: 'Unknown' }, conditions: [{ type: 'ComparisonError', message: 'no such path' }] };
  const app = ({ outer = {}, ...status }) => ({
    ...{ apiVersion: 'argoproj.io/v1alpha1', kind: 'Application', metadata },
    spec: { syncPolicy: { automated: {} } },
    status: {
      sync: { status: 'Synced', revision: OURS },
      health: { status: 'Healthy' },
      reconciledAt: at(2),
      operationState: op('Succeeded', OURS),
      ...status,
    },
    ...outer,
  });
  const before = { sync: { status: 'Synced', revision: OLD }, operationState: op('Succeeded', OLD) };
  const unsynced = { ...before, ...out(OURS) };
  const refreshing = { outer: { metadata: { ...metadata, annotations: { 'argocd.argoproj.io/refresh': 'normal' } } } };
  const caching = {
    outer: { metadata: { ...metadata, annotations: { 'argocd.argoproj.io/manifest-generate-paths': '.' } } },
  };
  const REFRESHED = { asked: new Set(['refresh']) };

  it.each([
    ['synced to the commit', {}, {}, 'done'],
    [
      'whose repository server is away',
      { ...error, conditions: [{ type: 'ComparisonError', message: 'code = Unavailable' }] },
      REFRESHED,
      'behind, refresh',
    ],
    ['that may have cached manifests', caching, {}, 'behind, refresh'],
    ['that has dropped them', caching, REFRESHED, 'done'],
    ['synced to a commit on top', { sync: { status: 'Synced', revision: LATER } }, {}, 'done'],
    ['with the commit among several sources', { sync: { status: 'Synced', revisions: ['1.2.0', OURS] } }, {}, 'done'],
    ['Healthy for the commit before', before, BLIND, 'behind, refresh'],
    ['still Healthy, but not yet synced', unsynced, BLIND, 'behind'],
    ['with a sync that has not begun', { outer: { operation: {} } }, {}, 'behind'],
    ['Synced while its hooks run', { operationState: op('Running', OURS) }, {}, 'applying'],
    ['not compared since the sync', { reconciledAt: at(0) }, BLIND, 'applying, refresh'],
    ['OutOfSync in the second of the sync', { ...out(OURS), reconciledAt: at(1) }, {}, 'applying, refresh'],
    ['busy with an earlier sync', { operationState: op('Running', OLD) }, {}, 'behind, refresh'],
    [
      'busy with the reverted commit',
      { operationState: op('Running', OLD) },
      { reachedReverted: among(OLD) },
      'behind, end to its running sync',
    ],
    ['whose earlier sync failed', { ...unsynced, operationState: op('Failed', OLD) }, {}, 'behind'],
    ['whose sync failed', { ...out(OURS), operationState: op('Failed', OURS) }, {}, 'fails: SyncFailed'],
    ['whose hook failed', { operationState: op('Failed', OURS) }, {}, 'fails: SyncFailed'],
    ['whose failed sync has a commit on top', { ...out(LATER), operationState: op('Failed', OURS) }, {}, 'behind'],
    ['that retries', { operationState: op('Running', OURS, { retryCount: 2 }) }, {}, 'applying'],
    ['that keeps retrying', { operationState: op('Running', OURS, { retryCount: 3 }) }, {}, 'fails: SyncFailed'],
    [
      'that fails on a later commit',
      { operationState: op('Failed', LATER), history: [{ revision: OURS }] },
      {},
      'done',
    ],
    ['with an error that may be old', error, {}, 'behind, refresh'],
    ['with an error, and a refresh to come', { ...error, ...refreshing }, REFRESHED, 'behind, refresh'],
    ['with an error after the refresh', error, REFRESHED, 'fails: ComparisonError'],
    ['that only has something to prune', out(OURS, { requiresPruning: true }), BLIND, 'done, warns'],
    ['that differs for ever', out(OURS), {}, 'done, warns'],
    ['that differs for ever, unseen', out(OURS), BLIND, 'applying'],
    ['synced by hand', { ...unsynced, outer: { spec: {} } }, {}, 'behind, sync'],
    [
      'with automation off',
      { ...unsynced, outer: { spec: { syncPolicy: { automated: { enabled: false } } } } },
      {},
      'behind, sync',
    ],
    ['after a sync without a result', { ...unsynced, operationState: { phase: 'Error' } }, {}, 'behind, sync'],
    [
      'after a dry run',
      { ...out(OURS), operationState: op('Succeeded', OURS, { operation: { sync: { dryRun: true } } }) },
      {},
      'behind',
    ],
    ['Progressing', { health: { status: 'Progressing' } }, {}, 'done'],
    ['Progressing, unseen', { health: { status: 'Progressing' } }, BLIND, 'applying'],
    ['Degraded, unseen', { health: { status: 'Degraded' } }, BLIND, 'may fail: Degraded'],
    ['Degraded before the commit, unseen', { ...before, health: { status: 'Degraded' } }, BLIND, 'behind, refresh'],
  ])('%s', async (_name, status, asking, expected) => {
    expect(gist(await assessArgo(app(status), question(asking)))).toBe(expected);
  });
});

const condition = (type, status, reason = '', more = {}) => ({ type, status, reason, observedGeneration: 2, ...more });

describe('a Flux Kustomization', () => {
  const main = (sha) => `main@sha1:${sha}`;
  const ref = { apiVersion: 'source.toolkit.fluxcd.io/v1', kind: 'GitRepository', name: 'git' };
  const checking = (sha) => [
    condition('Ready', 'Unknown'),
    condition('Healthy', 'Unknown', '', { message: main(sha) }),
  ];
  const failing = (reason) => [condition('Ready', 'False', reason)];
  const READY = [condition('Ready', 'True')];

  it.each([
    ['Ready for the commit before', [OLD, OLD, OLD], READY, {}, 'behind, reconciliation of GitRepository/git'],
    ['whose source has the commit', [OURS, OLD, OLD], READY, {}, 'behind'],
    ['that failed on the commit before', [OURS, OLD, OLD], failing('BuildFailed'), {}, 'behind'],
    ['checking the commit before', [OURS, OLD, OLD], checking(OLD), {}, 'behind, queued'],
    ['applying', [OURS, OURS, OLD], [condition('Ready', 'Unknown')], {}, 'applying'],
    ['applying after a check that was cut off', [OURS, OURS, OLD], checking(OLD), {}, 'applying'],
    ['checking health', [OURS, OURS, OLD], checking(OURS), {}, 'done'],
    ['checking health, unseen', [OURS, OURS, OLD], checking(OURS), BLIND, 'applying'],
    ['with some workload unhealthy', [OURS, OURS, OLD], failing('HealthCheckFailed'), {}, 'done'],
    [
      'with some workload unhealthy, unseen',
      [OURS, OURS, OLD],
      failing('HealthCheckFailed'),
      BLIND,
      'fails: HealthCheckFailed',
    ],
    ['that cannot build', [OURS, OURS, OLD], failing('BuildFailed'), {}, 'fails: BuildFailed'],
    ['that fails on a later commit', [LATER, LATER, OURS], failing('BuildFailed'), {}, 'done, unchecked'],
    ['Ready without health checks', [LATER, LATER, LATER], READY, BLIND, 'done, unchecked'],
  ])('%s', async (_name, [fetched, attempted, applied], conditions, asking, expected) => {
    const status = { lastAttemptedRevision: main(attempted), lastAppliedRevision: main(applied), conditions };
    const object = { apiVersion: 'kustomize.toolkit.fluxcd.io/v1', kind: 'Kustomization', metadata, status };
    const source = { ref, object: { ...ref, metadata, status: { artifact: { revision: main(fetched) } } } };
    expect(gist(await assessKustomization(object, source, question(asking)))).toBe(expected);
  });

  it.each([
    [main(OURS), OURS],
    [`release/1.0/${OURS}`, OURS],
    [`1.2.3+${OURS.slice(0, 12)}.4`, OURS.slice(0, 12)],
    [`latest@sha256:${'b'.repeat(64)}`, undefined],
    ['1.2.3', undefined],
  ])('reads the revision %s', (revision, commit) => expect(commitIn(revision)).toBe(commit));
});

describe('a HelmRelease', () => {
  const stale = { observedGeneration: 1 };
  const FROM_MAP = { valuesFrom: [{}] };
  const ASKED = { asked: new Set(['reconciliation of HelmRelease/shop']) };
  const upgrading = (more) => [condition('Ready', 'Unknown', '', more), condition('Reconciling', 'True')];

  it.each([
    ['Ready', 2, [condition('Ready', 'True')], {}, {}, 'done'],
    ['Ready for the values before', 1, [condition('Ready', 'True', '', stale)], {}, {}, 'behind'],
    ['failed on the values before', 1, [condition('Ready', 'False', 'UpgradeFailed', stale)], {}, {}, 'behind'],
    ['upgrading to the values before', 1, upgrading(stale), {}, {}, 'behind, queued'],
    ['upgrading', 2, upgrading({}), {}, {}, 'applying'],
    ['waiting for its chart', 2, [condition('Ready', 'False', 'SourceNotReady')], {}, {}, 'applying'],
    [
      'rolled back',
      2,
      [condition('Ready', 'False', 'RollbackSucceeded'), condition('Released', 'False', 'UpgradeFailed')],
      {},
      {},
      'fails: UpgradeFailed',
    ],
    [
      'with values in a ConfigMap',
      2,
      [condition('Ready', 'True')],
      FROM_MAP,
      {},
      'applying, reconciliation of HelmRelease/shop',
    ],
    ['that has yet to read them', 2, [condition('Ready', 'True')], FROM_MAP, ASKED, 'applying'],
  ])('%s', (_name, lastAttemptedGeneration, conditions, spec, asking, expected) => {
    const object = {
      ...{ apiVersion: 'helm.toolkit.fluxcd.io/v2', kind: 'HelmRelease', spec },
      metadata: { ...metadata, annotations: { 'reconcile.fluxcd.io/requestedAt': 'now' } },
      status: { lastAttemptedGeneration, conditions },
    };
    expect(gist(assessHelmRelease(object, question(asking)))).toBe(expected);
  });
});

describe('a workload', () => {
  const NEW = 'localhost:1/api:2@sha256:bb';
  const marks = {
    images: [{ name: 'api', repository: 'localhost:1/api', tag: '2', digest: 'sha256:bb' }],
    files: [{ path: 'all.yaml', before: '', after: `${NEW} in-git` }],
  };
  const running = (image, checksum?) => {
    const object = deployment('api', { image });
    Object.assign(object.spec.template.metadata, checksum && { annotations: { 'checksum/config': checksum } });
    return object;
  };

  it.each([
    ['with the image', running(NEW), running(NEW), false, true],
    ['with it from a mirror', running(NEW), running('localhost:2/mirror/api@sha256:bb'), false, false],
    ['with another image', running(NEW), running('localhost:1/api:1@sha256:aa'), true, false],
    ['with the tag of another digest', running(NEW), running('localhost:1/api:2@sha256:aa'), true, false],
    ['that is absent', running(NEW), undefined, true, false],
    ['with an earlier checksum', running(NEW, 'in-git'), running(NEW, 'old'), true, false],
    ['whose checksum covers more than Git holds', running(NEW, 'in-memory'), running(NEW, 'in-git'), false, false],
    ['of a chart, with the tag', undefined, running('localhost:1/api:2'), false, true],
    ['of a chart that ignored its values', undefined, running('localhost:1/api:1'), true, false],
    ["of a chart, with someone else's image", undefined, running('localhost:1/redis:7'), false, false],
  ])('%s', (_name, wanted, live, isStray, isThere) => {
    expect([findMismatch([{ wanted, live }], marks) !== undefined, isApplied({ wanted, live }, marks)]).toEqual([
      isStray,
      isThere,
    ]);
  });
});

it('finds an application by its name, with or without a namespace', () => {
  expect(locate('shop', 'argocd')).toEqual({ namespace: 'argocd', name: 'shop' });
  expect(locate('team/shop.eu', 'argocd')).toEqual({ namespace: 'team', name: 'shop.eu' });
  for (const name of ['a/b/c', '/shop', 'cd/..', 'Shop'])
    expect(() => locate(name, 'argocd')).toThrow('NAMESPACE/NAME');
});

it.each([
  [{}, { namespace: 'shop', forced: false }],
  [{ kustomize: { namespace: 'shop-live' } }, { namespace: 'shop-live', forced: true }],
])('an Application with the source %j puts its objects in %j', async (source, expected) => {
  const app = {
    kind: 'Application',
    metadata,
    spec: { source, destination: { name: 'in-cluster', namespace: 'shop' } },
  };
  const cluster = { resource: async () => ({}), get: async () => app };
  expect(await findArgo({ release: 'shop' }, cluster)).toMatchObject(expected);
});
