import type { Api } from './api.js';
import { NODE, type Pod, timestamp } from './objects.js';
import { SimulatedPod } from './pod.js';
import { serveTunnel, type Tls } from './tunnel.js';

type Options = { api: Api; registry: string; socket: string; tls: Tls };

/** Stands in for a kubelet: reports status, serves logs and answers proxied HTTP, but runs nothing. */
export async function startNode({ api, registry, socket, tls }: Options): Promise<void> {
  const pods = new Map<string, SimulatedPod>();
  let addresses = 1;
  const forget = (uid: string) => {
    pods.get(uid)?.forget();
    pods.delete(uid);
  };
  const see = (pod: Pod) => {
    const { uid } = pod.metadata;
    if (!pods.has(uid)) {
      addresses++;
      pods.set(uid, new SimulatedPod(api, registry, pod, `10.244.${(addresses >> 8) & 255}.${addresses & 255}`));
    }
    pods.get(uid)?.update(pod);
  };
  const seeAll = (listed: Pod[]) => {
    const present = new Set(listed.map(({ metadata }) => metadata.uid));
    for (const uid of pods.keys()) if (!present.has(uid)) forget(uid);
    listed.forEach(see);
  };
  await serveTunnel(socket, tls, pods);
  if (!(await api.send('POST', '/api/v1/nodes', nodeObject()))) throw new Error('the API server refused the node');
  const path = `/api/v1/pods?fieldSelector=spec.nodeName%3D${NODE.name}`;
  void api.follow<Pod>(path, seeAll, (pod, gone) => (gone ? forget(pod.metadata.uid) : see(pod)));
}

function nodeObject() {
  const capacity = { cpu: '64', memory: '256Gi', 'ephemeral-storage': '1Ti', pods: '2000' };
  const architecture = process.arch === 'arm64' ? 'arm64' : 'amd64';
  const labels = {
    'kubernetes.io/os': 'linux',
    'beta.kubernetes.io/os': 'linux',
    'kubernetes.io/arch': architecture,
    'kubernetes.io/hostname': NODE.name,
  };
  return {
    metadata: { name: NODE.name, labels },
    status: {
      capacity,
      allocatable: capacity,
      addresses: [{ type: 'InternalIP', address: NODE.address }],
      daemonEndpoints: { kubeletEndpoint: { Port: NODE.port } },
      nodeInfo: { architecture, operatingSystem: 'linux', containerRuntimeVersion: 'simulated://1' },
      conditions: [{ type: 'Ready', status: 'True', reason: 'KubeletReady', lastHeartbeatTime: timestamp() }],
    },
  };
}
