import type { Rule, Test } from './rule.js';

/** What the conventions cannot tell: which status is sure to come, and an operator's own words for it. */
export type OperatorRule = Rule & {
  group: string;
  kinds: string[];
  /** An object that passes this gets no status. */
  unless?: Test;
  /** While this passes, not being ready is no error. */
  working?: Test;
};

const is = (...conditions: string[]): Test[] => conditions.map((condition) => ({ condition }));
const at = (path: string, ...equals: (string | boolean)[]): Test[] => [{ path, equals }];
const READY = is('Ready');

/** From each project's API types. `failed` holds only what its controller does not soon try again. */
export const OPERATORS: OperatorRule[] = [
  {
    group: 'cert-manager.io',
    kinds: ['Certificate'],
    ready: READY,
    // It tries again only after an hour.
    failed: [{ condition: 'Issuing', status: 'False', reason: 'Failed' }],
    working: { condition: 'Issuing' },
  },
  { group: 'cert-manager.io', kinds: ['Issuer', 'ClusterIssuer'], ready: READY },
  {
    group: 'external-secrets.io',
    kinds: ['ExternalSecret', 'ClusterExternalSecret', 'PushSecret', 'SecretStore', 'ClusterSecretStore'],
    ready: READY,
  },
  { group: 'bitnami.com', kinds: ['SealedSecret'], ready: is('Synced') },
  { group: 'keda.sh', kinds: ['ScaledObject', 'ScaledJob'], ready: READY },
  { group: 'pkg.crossplane.io', kinds: ['Provider', 'Configuration', 'Function'], ready: is('Installed', 'Healthy') },
  { group: 'apiextensions.crossplane.io', kinds: ['CompositeResourceDefinition'], ready: is('Established') },
  {
    group: 'postgresql.cnpg.io',
    kinds: ['Cluster'],
    ready: at('status.phase', 'Cluster in healthy state', 'Cluster upgrade delayed'),
    failed: at('status.phase', 'Cluster is unrecoverable and needs manual intervention', 'Invalid cluster definition'),
    unless: { path: 'metadata.annotations.cnpg\\.io/hibernation', equals: 'on' },
  },
  {
    group: 'postgresql.cnpg.io',
    kinds: ['Database', 'Publication', 'Subscription'],
    ready: at('status.applied', true),
  },
  {
    group: 'acid.zalan.do',
    kinds: ['postgresql'],
    ready: at('status.PostgresClusterStatus', 'Running'),
    failed: at('status.PostgresClusterStatus', 'CreateFailed', 'UpdateFailed', 'Invalid'),
  },
  {
    group: 'kafka.strimzi.io',
    kinds: ['Kafka', 'KafkaTopic', 'KafkaUser', 'KafkaConnect', 'KafkaConnector', 'KafkaBridge', 'KafkaMirrorMaker2'],
    ready: READY,
  },
  { group: 'rabbitmq.com', kinds: ['RabbitmqCluster'], ready: is('AllReplicasReady', 'ReconcileSuccess') },
  {
    group: 'elasticsearch.k8s.elastic.co',
    kinds: ['Elasticsearch'],
    ready: [...at('status.phase', 'Ready'), ...at('status.health', 'green', 'yellow')],
    failed: at('status.phase', 'Invalid'),
  },
  { group: 'kibana.k8s.elastic.co', kinds: ['Kibana'], ready: at('status.health', 'green') },
  {
    group: 'serving.knative.dev',
    kinds: ['Service', 'Configuration', 'Route', 'DomainMapping'],
    ready: READY,
  },
  { group: 'eventing.knative.dev', kinds: ['Broker', 'Trigger'], ready: READY },
  { group: 'serving.kserve.io', kinds: ['InferenceService'], ready: READY },
  {
    group: 'monitoring.coreos.com',
    kinds: ['Prometheus', 'PrometheusAgent', 'Alertmanager', 'ThanosRuler'],
    ready: is('Available'),
  },
  {
    group: 'apps.openshift.io',
    kinds: ['DeploymentConfig'],
    ready: [{ condition: 'Progressing', reason: 'NewReplicationControllerAvailable' }],
    failed: [{ condition: 'Progressing', reason: 'RolloutCancelled' }],
    unless: { path: 'spec.replicas', equals: 0 },
  },
  {
    group: 'route.openshift.io',
    kinds: ['Route'],
    ready: at('status.ingress[*].conditions[?(@.type=="Admitted")].status', 'True'),
  },
  {
    group: 'operators.coreos.com',
    kinds: ['Subscription'],
    ready: at('status.state', 'AtLatestKnown'),
    failed: is('InstallPlanFailed'),
    unless: { path: 'spec.installPlanApproval', equals: 'Manual' },
  },
  { group: 'argoproj.io', kinds: ['AnalysisRun', 'Experiment'], ready: at('status.phase', 'Successful') },
  { group: 'projectcontour.io', kinds: ['HTTPProxy'], ready: at('status.currentStatus', 'valid') },
  { group: 'flagger.app', kinds: ['Canary'], ready: at('status.phase', 'Initialized', 'Succeeded') },
  { group: 'kustomize.toolkit.fluxcd.io', kinds: ['Kustomization'], ready: READY },
  { group: 'helm.toolkit.fluxcd.io', kinds: ['HelmRelease'], ready: READY },
  { group: 'source.toolkit.fluxcd.io', kinds: ['GitRepository', 'OCIRepository', 'Bucket', 'HelmChart'], ready: READY },
  {
    group: 'source.toolkit.fluxcd.io',
    kinds: ['HelmRepository'],
    ready: READY,
    unless: { path: 'spec.type', equals: 'oci' },
  },
  { group: 'snapshot.storage.k8s.io', kinds: ['VolumeSnapshot'], ready: at('status.readyToUse', true) },
  {
    group: '*.services.k8s.aws',
    kinds: ['*'],
    ready: is('ACK.ResourceSynced'),
    failed: is('ACK.Terminal'),
  },
];

export function operatorRule(group: string, kind: string): OperatorRule | undefined {
  const matches = (pattern: string, name: string) =>
    pattern.startsWith('*') ? name.endsWith(pattern.slice(1)) : name === pattern;
  return OPERATORS.find((rule) => matches(rule.group, group) && rule.kinds.some((one) => matches(one, kind)));
}
