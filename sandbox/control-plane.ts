import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Daemon } from './daemon.js';
import { freePorts } from './listen.js';
import { Api } from './node/api.js';
import { startNode } from './node/node.js';

export type ControlPlane = { restartApiServer(): Promise<void> };

// The API server makes these itself, for 127.0.0.1.
const CERTIFICATE = 'pki/apiserver.crt';
const KEY = 'pki/apiserver.key';

/** Starts a control plane with a simulated node in `dir`, and writes `kubeconfig`. Pods can run when it resolves. */
export async function startControlPlane(dir: string, kubeconfig: string, registry: string): Promise<ControlPlane> {
  const ports = await freePorts('api', 'etcd', 'peer');
  const loopback = (port: number) => `127.0.0.1:${port}`;
  const [server, etcdUrl] = [`https://${loopback(ports.api)}`, `http://${loopback(ports.etcd)}`];
  const token = randomBytes(16).toString('hex');
  const socket = join(dir, 'node.sock');
  await writeServerFiles(dir, token, socket);

  const etcd = new Daemon(dir, 'etcd', etcdFlags(etcdUrl, `http://${loopback(ports.peer)}`));
  await etcd.until(async () => (await fetch(`${etcdUrl}/health`)).ok);

  const startApiServer = () => new Daemon(dir, 'kube-apiserver', apiServerFlags(ports.api, etcdUrl));
  let apiServer = startApiServer();
  // The key is written after the certificate, which is therefore complete.
  const key = await apiServer.until(() => readFile(join(dir, KEY), 'utf8'));
  const cert = await readFile(join(dir, CERTIFICATE), 'utf8');
  const api = new Api(server, cert, token);
  await writeFile(kubeconfig, kubeconfigFor(server, cert, token), { mode: 0o600 });
  await apiServer.until(() => api.answers('/readyz'));

  const client = [`--kubeconfig=${kubeconfig}`, '--leader-elect=false', '--secure-port=0'];
  const unthrottled = ['--kube-api-qps=1000', '--kube-api-burst=2000'];
  const controllers = new Daemon(dir, 'kube-controller-manager', [...client, ...unthrottled, ...CONTROLLER_FLAGS]);
  new Daemon(dir, 'kube-scheduler', [...client, ...unthrottled]);
  await startNode({ api, registry, socket, tls: { cert, key } });
  await controllers.until(() => api.answers('/api/v1/namespaces/default/serviceaccounts/default'));

  return {
    async restartApiServer() {
      await apiServer.kill();
      apiServer = startApiServer();
      await apiServer.until(() => api.answers('/readyz'));
    },
  };
}

const etcdFlags = (url: string, peer: string) => [
  '--data-dir=etcd',
  `--listen-client-urls=${url}`,
  `--advertise-client-urls=${url}`,
  `--listen-peer-urls=${peer}`,
  `--initial-advertise-peer-urls=${peer}`,
  `--initial-cluster=default=${peer}`,
  '--unsafe-no-fsync',
  // The only member waits out one election before it serves.
  '--heartbeat-interval=20',
  '--election-timeout=100',
];

const apiServerFlags = (port: number, etcd: string) => [
  `--etcd-servers=${etcd}`,
  '--bind-address=127.0.0.1',
  '--advertise-address=127.0.0.1',
  `--secure-port=${port}`,
  '--cert-dir=pki',
  '--endpoint-reconciler-type=none',
  '--egress-selector-config-file=egress.json',
  '--kubelet-preferred-address-types=InternalIP',
  '--token-auth-file=tokens.csv',
  '--authorization-mode=RBAC',
  '--service-account-issuer=https://sandbox.invalid',
  '--service-account-key-file=accounts.key',
  '--service-account-signing-key-file=accounts.key',
  '--service-cluster-ip-range=10.96.0.0/16',
  '--allow-privileged',
  '--enable-priority-and-fairness=false',
  '--profiling=false',
  // The node speaks WebSockets, and no SPDY.
  '--feature-gates=TranslateStreamCloseWebsocketRequests=false',
  // With this and the node lifecycle controller off, the node needs no heartbeat and outlasts any pause.
  '--disable-admission-plugins=TaintNodesByCondition',
];

const CONTROLLER_FLAGS = [
  '--controllers=*,-nodelifecycle',
  '--service-account-private-key-file=accounts.key',
  `--root-ca-file=${CERTIFICATE}`,
  // Its default is a system folder, which it would create.
  '--flex-volume-plugin-dir=volume-plugins',
];

async function writeServerFiles(dir: string, token: string, socket: string): Promise<void> {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  // What the API server would send to a node, pod or Service goes to the simulated node's socket instead,
  // so no packet is ever addressed to a pod or Service address, which may be someone's on this network.
  const connection = { proxyProtocol: 'HTTPConnect', transport: { uds: { udsName: socket } } };
  const egress = {
    apiVersion: 'apiserver.k8s.io/v1beta1',
    kind: 'EgressSelectorConfiguration',
    egressSelections: [{ name: 'cluster', connection }],
  };
  await Promise.all([
    writeFile(join(dir, 'accounts.key'), privateKey.export({ type: 'sec1', format: 'pem' })),
    writeFile(join(dir, 'tokens.csv'), `${token},admin,admin,system:masters\n`),
    writeFile(join(dir, 'egress.json'), JSON.stringify(egress)),
  ]);
}

function kubeconfigFor(server: string, certificate: string, token: string): string {
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'sandbox',
    clusters: [{ name: 'sandbox', cluster: { server, 'certificate-authority-data': btoa(certificate) } }],
    users: [{ name: 'admin', user: { token } }],
    contexts: [{ name: 'sandbox', context: { cluster: 'sandbox', user: 'admin' } }],
  });
}
