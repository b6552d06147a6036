export type Entry = {
  /** In the corpus. A `*` stands for the files of its folder. */
  path: string;
  form: 'plain' | 'kustomize' | 'helm';
  values?: string;
  /** The one that its manifests name. */
  namespace?: string;
  /** What is deployed before it. */
  needs?: string;
  /** For what the sandbox lacks: volumes, a kubelet's label, the work of a Job's pod. */
  standIns?: object[];
  /** For a kind whose controller is not there. */
  health?: object[];
  /** It has cluster-wide objects, fixed names or fixed ports, so it cannot share a cluster with other tests. */
  alone?: true;
};

const plain = (path, more = {}): Entry => ({ path, form: 'plain', ...more });
const kustomize = (path, more = {}): Entry => ({ path, form: 'kustomize', ...more });
const helm = (path, more = {}): Entry => ({ path, form: 'helm', ...more });
const alone = (namespace?: string, more = {}) => ({ alone: true, namespace, ...more });

const CERTIFICATE = [
  { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'ingress-nginx' } },
  { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'ingress-nginx-admission' } },
];
const OLD_LABEL = {
  apiVersion: 'v1',
  kind: 'Node',
  metadata: { name: 'sandbox', labels: { 'beta.kubernetes.io/os': 'linux' } },
};
const VOLUMES = ['a', 'b', 'c'].map((name) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolume',
  metadata: { name },
  spec: {
    storageClassName: 'fast',
    capacity: { storage: '1Gi' },
    accessModes: ['ReadWriteOnce'],
    hostPath: { path: `/${name}` },
  },
}));
const passing = (...kinds) => kinds.map((kind) => ({ kind, ready: { path: 'kind', equals: kind } }));
const ROLLOUT = { needs: 'crds/argo-rollouts', health: passing('Rollout') };
const PROMETHEUS = { needs: 'kube-prometheus/manifests/setup', health: passing('Prometheus', 'Alertmanager') };
const OVERCOMMIT = 'overcommit/config/crd/bases';
const KUTTL = {
  '1-01_validate_default_webhook': 'test-1',
  '1-02_validate_excluded_namespaces': 'k8s-overcommit',
  '1-03_validate_namespace_labeled': 'test-3',
  '1-05_validate_pod_label': 'test-5',
  '1-06_validate_pod_without_limits': 'test-6',
  '1-07_validate_init_containers_mutated': 'test-7',
  '1-10_validate_namespace_label_applied_annotation': 'issue-47-namespace',
};

/** The entry points that can deploy. docs/tested.md lists the others. */
export const ENTRIES: Entry[] = [
  kustomize('podinfo/kustomize'),
  ...['backend', 'frontend', 'cache'].map((name) => kustomize(`podinfo/deploy/bases/${name}`)),
  helm('podinfo/charts/podinfo'),
  helm('podinfo/charts/podinfo', { values: 'values-prod.yaml' }),
  plain('podinfo-cronjobs'),
  plain('microservices-demo/release/kubernetes-manifests.yaml'),
  ...['', '/base', '/tests/memorystore-with-all-components', '/components/network-policies'].map((path) =>
    kustomize(`microservices-demo/kustomize${path}`),
  ),
  helm('microservices-demo/helm-chart'),
  kustomize('argo-cd-examples/guestbook'),
  ...['hook', 'hook-and-deployment', 'sync-waves'].map((name) => plain(`argo-cd-examples/${name}`)),
  plain('kubernetes-examples/web/guestbook/all-in-one'),

  ...['dev', 'staging', 'production'].map((name) => kustomize(`podinfo/deploy/overlays/${name}`, alone(name))),
  plain('podinfo/deploy/webapp', alone('webapp')),
  kustomize('argo-cd-examples/crd-creation', alone()),
  plain('sock-shop/manifests', alone('sock-shop', { standIns: [OLD_LABEL] })),
  plain('voting-app/k8s-specifications', alone()),
  plain('kubernetes-examples/databases/cassandra', alone(undefined, { standIns: VOLUMES })),
  plain('kubernetes-examples/AI/model-serving-tensorflow', alone()),
  plain(OVERCOMMIT, alone()),
  plain('overcommit/hack', alone(undefined, { needs: OVERCOMMIT })),
  ...Object.entries(KUTTL).map(([name, namespace]) =>
    plain(`overcommit/test/e2e/kuttl/${name}/00-setup.yaml`, alone(namespace, { needs: OVERCOMMIT })),
  ),
  ...['argo-cd', 'argo-rollouts', 'flux-source-controller', 'flux-kustomize-controller', 'flux-helm-controller'].map(
    (name) => plain(`crds/${name}`, alone()),
  ),
  helm('argo-rollouts-examples/helm-blue-green', alone(undefined, ROLLOUT)),
  plain('argo-rollouts-examples/rollout-bluegreen.yaml', alone(undefined, ROLLOUT)),
  // From here on the cluster has a webhook, and then an aggregated API, that nothing answers for.
  plain('ingress-nginx/deploy.yaml', alone('ingress-nginx', { standIns: CERTIFICATE })),
  plain('kube-prometheus/manifests/setup', alone('monitoring')),
  plain('kube-prometheus/manifests/*', alone('monitoring', PROMETHEUS)),
];
