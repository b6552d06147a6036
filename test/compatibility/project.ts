import { stringify } from 'yaml';
import { namespaceOf } from './fixtures.js';
import { IMAGE, REGISTRY } from './registry.js';

const deployment = (image: string, annotations = '') => `apiVersion: apps/v1
kind: Deployment
metadata: { name: shop }
spec:
  selector: { matchLabels: { app: shop } }
  template:
    metadata:
      labels: { app: shop }${annotations}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: shop
          image: ${image}
          envFrom: [{ configMapRef: { name: shop } }, { secretRef: { name: shop } }]
          readinessProbe: { tcpSocket: { port: 80 } }
`;

const configuration = (data: string) => `apiVersion: v1
kind: ConfigMap
metadata: { name: shop }
data: ${data}
---
apiVersion: v1
kind: Secret
metadata: { name: shop }
stringData: { TOKEN: made-up-token }
`;

const JOB = `apiVersion: batch/v1
kind: Job
metadata: { name: seed }
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{ name: seed, image: "${REGISTRY}/seed:1" }]
`;

const NETWORK = `apiVersion: v1
kind: Service
metadata: { name: shop }
spec: { selector: { app: shop }, ports: [{ port: 80 }] }
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: { name: shop }
spec:
  defaultBackend: { service: { name: shop, port: { number: 80 } } }
  rules: [{ host: shop.example.com }]
`;

// ANNOUNCE says how a run ends, once it has committed and applied.
const PIPELINE = `extends: default
steps:
  - name: announce
    after: rollout
    run: [sh, -c, 'case $ANNOUNCE in fail) exit 1;; kill) kill -9 $PPID;; esac']
    undo: [sh, -c, 'echo $SHIP_COMMIT $SHIP_BUMP_COMMIT $SHIP_IMAGE >> ../withdrawn']
`;

const SPLIT_PIPELINE = `extends: default
steps:
  - { name: open-ticket, after: sign, uses: ./ci/open-ticket.mjs }
  - { name: close-ticket, after: verify, uses: ./ci/close-ticket.mjs }
`;

const OPEN_TICKET = `export default { gives: ['ticket'], plan: async () => ({}), run: async () => ({ ticket: { id: 7 } }) };\n`;

const CLOSE_TICKET = `export default {
  needs: ['ticket'],
  plan: async ({ ticket }) => ({ plan: ticket }),
  run: async ({ id }, { warn }) => warn('closed ticket ' + id),
};
`;

/** The project that pin.ts starts from. The tests have it from the pinned commits, so it may change for a later pin. */
export function project(pin: string) {
  const plain = (name: string, ...more: string[]) => ({ manifests: [`deploy/${name}.yaml`, 'config.yaml', ...more] });
  const helm = (name: string) => ({ delivery: 'helm', manifests: { chart: 'chart', values: `deploy/${name}.yaml` } });
  const announced = { pipeline: 'ci/announce.yaml' };
  const served = { verify: [{ http: { service: 'shop', port: 80 } }] };
  const environments = {
    apply: { ...plain('apply', 'job.yaml'), ...announced },
    helm: { ...helm('helm'), ...announced },
    none: { ...plain('none'), ...announced, delivery: 'none' },
    'killed-apply': { ...plain('killed-apply'), ...announced },
    'killed-helm': { ...helm('killed-helm'), ...announced },
    split: { ...plain('split'), pipeline: 'ci/split.yaml' },
    task: { ...plain('task', 'network.yaml'), ...served },
    staging: { ...plain('staging', 'network.yaml'), ...served },
    production: plain('production'),
  };
  const files = {
    'ci/announce.yaml': PIPELINE,
    'ci/split.yaml': SPLIT_PIPELINE,
    'ci/open-ticket.mjs': OPEN_TICKET,
    'ci/close-ticket.mjs': CLOSE_TICKET,
    'job.yaml': JOB,
    'network.yaml': NETWORK,
    'chart/Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
    'chart/values.yaml': 'podAnnotations: {}\n',
    'chart/templates/deployment.yaml': deployment(
      '{{ .Values.image }}',
      '\n      annotations: {{ toJson .Values.podAnnotations }}',
    ),
  };
  for (const [name, environment] of Object.entries(environments)) {
    Object.assign(environment, { namespace: namespaceOf(pin, name), git: {}, soak: 0, deadline: '60s', restarts: 1 });
    const isValues = 'chart' in environment.manifests;
    files[`deploy/${name}.yaml`] = isValues ? `image: ${IMAGE}:unbuilt\n` : deployment(`${IMAGE}:unbuilt`);
  }
  // The variable puts a hash in the tag.
  const layers = { base: 'scratch', copy: { service: '/' }, env: { EDITION: '${EDITION:-plain}' } };
  const images = [{ repository: IMAGE, inputs: 'service', build: { layers } }];
  const config = { name: 'shop', images, insecureRegistries: REGISTRY, environments };
  return {
    ...files,
    'ship.yaml': stringify(config, { aliasDuplicateObjects: false }),
    ...greeting('one'),
    ...version(1),
  };
}

export const version = (number: number) => ({ 'service/version': `${number}\n` });

export function greeting(word: string) {
  const text = configuration(`{ GREETING: ${word} }`);
  return { 'config.yaml': text, 'chart/templates/config.yaml': text };
}
