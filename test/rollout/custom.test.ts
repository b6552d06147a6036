import { expect, test } from 'vitest';
import { healthColumn } from '../../src/rollout/kinds/columns.js';
import { nameConflict } from '../../src/rollout/kinds/crd.js';
import { judgeSaved } from '../../src/rollout/saved.js';
import { subjectOf } from '../../src/rollout/subject.js';
import { rule } from './evaluate.js';

/** Conditions are written as `Type=Status/Reason@generation`. */
function resource(type, conditions, status = {}, more = {}) {
  const [kind, ...group] = type.split('.');
  const listed = [...conditions.matchAll(/([\w.]+)=(\w+)(?:\/(\w+))?(?:@(\d))?/g)].map(
    ([, type, status, reason, at]) => {
      return { type, status, reason, observedGeneration: at && Number(at) };
    },
  );
  const metadata = { name: 'main', namespace: 'shop', generation: 2 };
  return { apiVersion: `${group.join('.')}/v1`, kind, metadata, status: { conditions: listed, ...status }, ...more };
}
const STORE = 'Store.example.com';
const stateOf = (objects, health = []) => judgeSaved(objects, { health, restarts: 2 })[0].state;

// biome-ignore format: a table
test.each([
  [STORE, '', {}, 'unchecked'],
  [STORE, '', { phase: 'Purple' }, 'unchecked'],
  [STORE, '', { observedGeneration: 1 }, 'waiting'],
  [STORE, '', { phase: 'Ready' }, 'ready'],
  [STORE, '', { phase: 'Provisioning' }, 'waiting'],
  [STORE, '', { state: 'error' }, 'waiting'],
  [STORE, '', { phase: 'Failed' }, 'failed'],
  [STORE, '', { phase: 'Failed', observedGeneration: 1 }, 'waiting'],
  [STORE, '', { ready: false }, 'waiting'],
  [STORE, '', { updateStatus: 'failed' }, 'waiting'],
  [STORE, '', { lastBackupStatus: 'failed', phase: 'Running' }, 'ready'],
  [STORE, 'Ready=true', {}, 'ready'],
  [STORE, 'Ready=True Synced=False/ReconcileError@2', {}, 'waiting'],
  [STORE, 'Ready=True Synced=True@1', {}, 'waiting'],
  [STORE, 'Ready=True Synced=False/ReconcilePaused', {}, 'unchecked'],
  [STORE, 'Ready=True Degraded=True', {}, 'waiting'],
  [STORE, 'Ready=True@2 Degraded=True@1', {}, 'ready'],
  [STORE, 'Ready=True BackupFailed=True BackupReady=False', {}, 'ready'],
  [STORE, 'DatabaseReady=False', {}, 'waiting'],
  [STORE, 'PodsHealthy=False/Unavailable', { phase: 'Running' }, 'waiting'],
  [STORE, 'BackupReady=False/Disabled', { phase: 'Running' }, 'ready'],
  [STORE, 'Available=True Progressing=True/NewReplicaSetAvailable', {}, 'ready'],
  [STORE, 'Available=True Progressing=True/ReplicaSetUpdated', {}, 'waiting'],
  [STORE, 'Available=True Progressing=False/AsExpected Degraded=False', {}, 'ready'],
  [STORE, 'Available=True Progressing=False/ProgressDeadlineExceeded', {}, 'failed'],
  ['Certificate.cert-manager.io', '', {}, 'waiting'],
  ['Certificate.cert-manager.io', 'Ready=False Issuing=False/Failed', {}, 'failed'],
  ['Certificate.cert-manager.io', 'Ready=True Issuing=False/Failed', {}, 'ready'],
  ['Certificate.example.com', '', {}, 'unchecked'],
  ['Provider.pkg.crossplane.io', 'Installed=True', {}, 'waiting'],
  ['Cluster.postgresql.cnpg.io', 'Ready=True', { phase: 'Switchover in progress' }, 'waiting'],
  ['Cluster.postgresql.cnpg.io', 'Ready=True', { phase: 'Cluster in healthy state' }, 'ready'],
  ['Kafka.kafka.strimzi.io', 'ReconciliationPaused=True', {}, 'unchecked'],
  ['Prometheus.monitoring.coreos.com', 'Available=True Reconciled=False', {}, 'waiting'],
  ['Bucket.s3.services.k8s.aws', 'ACK.Terminal=True', {}, 'failed'],
  ['Route.route.openshift.io', '', { ingress: [{ conditions: [{ type: 'Admitted', status: 'True' }] }] }, 'ready'],
  ['Route.route.openshift.io', '', { ingress: [{ conditions: [{ type: 'Admitted', status: 'False' }] }] }, 'waiting'],
  ['Deployment.apps', 'Available=True Progressing=True/NewReplicaSetAvailable', { observedGeneration: 2 }, 'ready'],
])('%s with "%s" and %j is %s', (type, conditions, status, state) => {
  expect(stateOf([resource(type, conditions, status)])).toBe(state);
});

test('no status is awaited of an object that gets none', () => {
  const repository = (type) => resource('HelmRepository.source.toolkit.fluxcd.io', '', {}, { spec: { type } });
  expect([stateOf([repository('oci')]), stateOf([repository('default')])]).toEqual(['unchecked', 'waiting']);
});

test('a failure that names no generation is given time to clear', () => {
  const failed = (status) => [resource(STORE, '', { phase: 'Failed', ...status })];
  expect(rule(failed({ observedGeneration: 2 })).outcome).toBe('fails');
  expect(rule(failed({})).outcome).toBe('grace');
  expect(rule(failed({}), { written: false }).outcome).toBe('waits');
});

test.each([
  [{ ready: { condition: 'Progressing', reason: 'Done' } }, 'Progressing=True/Done Degraded=True', 'ready'],
  [{ ready: { condition: 'Progressing', reason: 'Done' } }, 'Progressing=True/Busy', 'waiting'],
  [{ ready: { condition: 'Progressing', reason: 'Done' } }, 'Progressing=False/Done', 'waiting'],
  [{ ready: { condition: 'Progressing', status: 'false' } }, 'Progressing=False', 'ready'],
  [{ ready: { condition: 'Ready' }, failed: { condition: 'Ready', reason: 'Bad' } }, 'Ready=False/Bad', 'failed'],
  [{ ready: { path: 'status.conditions[*].status', equals: 'True' } }, 'A=True B=False', 'waiting'],
  [{ ready: { path: 'status.conditions[*].status', equals: 'True' } }, '', 'waiting'],
])('the rule %j takes "%s" as %s', (tests, conditions, state) => {
  expect(stateOf([resource(STORE, conditions)], [{ kind: 'Store', ...tests }])).toBe(state);
});

const crd = (spec, status = {}) => ({
  ...{ apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', metadata: { name: 'stores' } },
  ...{ spec: { group: 'example.com', names: { kind: 'Store' }, ...spec }, status },
});
const printing = (...paths) =>
  crd({ versions: [{ name: 'v1', additionalPrinterColumns: paths.map((jsonPath) => ({ jsonPath })) }] });

test('a status is awaited where the CRD has a column for it', () => {
  const ready = '.status.conditions[?(@.type=="Ready")].status';
  expect(healthColumn(printing('.status.phase', ready), { apiVersion: 'example.com/v1', kind: 'Store' })).toBe(ready);
  expect(stateOf([resource(STORE, 'Synced=True'), printing(ready)])).toBe('waiting');
  expect(stateOf([resource(STORE, ''), printing('.status.phase')])).toBe('waiting');
  expect(stateOf([resource(STORE, ''), printing('.spec.size', '.status.url')])).toBe('unchecked');
});

test('a conflict over a name that the CRD has given up is over', () => {
  const conditions = [{ type: 'NamesAccepted', status: 'False', message: '"st" is already in use' }];
  expect(nameConflict(crd({ names: { shortNames: ['st'] } }, { conditions }))).toMatchObject({ stage: 'ready' });
  expect(nameConflict(crd({ names: { shortNames: ['sto'] } }, { conditions }))).toBeUndefined();
});

test.each([
  ['1', 'waits'],
  ['2', 'up'],
])('an Argo Rollout that has seen generation %s of 2 of its workloadRef: %s', (workloadObservedGeneration, outcome) => {
  const spec = { workloadRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'main' } };
  const status = { phase: 'Healthy', observedGeneration: '2', workloadObservedGeneration };
  const rollout = resource('Rollout.argoproj.io', '', status, { spec });
  const subjects = [subjectOf(rollout, false)];
  expect(rule([rollout, resource('Deployment.apps', '')], { subjects }).outcome).toBe(outcome);
});
