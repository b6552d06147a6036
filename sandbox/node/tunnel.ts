import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { connect } from 'node:net';
import { Duplex, pipeline } from 'node:stream';
import { type WebSocket, WebSocketServer } from 'ws';
import { serveExec } from './exec.js';
import { serveLog } from './logs.js';
import { NODE } from './objects.js';
import type { SimulatedPod } from './pod.js';

export type Tls = { cert: string; key: string };

/** Takes, on a Unix socket, every connection that the API server makes to the node or to a pod. */
export async function serveTunnel(path: string, tls: Tls, pods: Map<string, SimulatedPod>): Promise<void> {
  const kubelet = kubeletServer(tls, pods);
  const tunnel = createServer().on('connect', (request, socket) => {
    socket.on('error', () => socket.destroy());
    const pod = [...pods.values()].find(({ ip }) => request.url?.startsWith(`${ip}:`));
    const server = request.url === `${NODE.address}:${NODE.port}` ? kubelet : pod && serving(pod) && podServer(pod);
    if (!server) return void socket.end('HTTP/1.1 502 Bad Gateway\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    const port = server !== kubelet && pod && Number(serving(pod)?.env.LOOPBACK_PORT);
    if (port) pipeline(socket, connect(port, '127.0.0.1'), socket, () => {});
    else server.emit('connection', socket);
  });
  await once(tunnel.listen(path), 'listening');
}

const serving = (pod: SimulatedPod) =>
  pod.containers.find(({ role, process }) => role === 'main' && process?.listening)?.process;

function podServer(pod: SimulatedPod): Server {
  return createServer((request, response) => {
    const process = serving(pod);
    if (!process) return void request.socket.destroy();
    response.writeHead(process.behaviour.httpStatus, { 'content-type': 'text/plain', connection: 'close' });
    response.end(`${process.env.GREETING || 'ok'}\n`);
  });
}

function kubeletServer(tls: Tls, pods: Map<string, SimulatedPod>): Server {
  const podAt = (namespace?: string, name?: string) =>
    [...pods.values()].findLast(({ pod: { metadata } }) => metadata.namespace === namespace && metadata.name === name);
  const server = createTlsServer(tls, (request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? '/', 'https://localhost');
    const [, endpoint, namespace, name = '', containerName] = pathname.split('/');
    const container = podAt(namespace, name)?.containers.find(({ spec }) => spec.name === containerName);
    if (endpoint === 'containerLogs' && container) serveLog(name, container, searchParams, response);
    else response.writeHead(404, { connection: 'close' }).end('the simulated node serves only the logs of its pods');
  });
  new WebSocketServer({ server }).on('connection', (channels, { url = '' }) => {
    const { pathname, searchParams } = new URL(url, 'https://localhost');
    const [, endpoint, namespace, name, containerName] = pathname.split('/');
    const pod = podAt(namespace, name);
    if (endpoint !== 'exec') forwardPort(channels, Number(searchParams.get('port')), pod);
    else
      serveExec(
        channels,
        searchParams,
        pod?.containers.find(({ spec }) => spec.name === containerName),
      );
  });
  return server;
}

/** As k8s.io/kubelet/pkg/cri/streaming/portforward/websocket.go: a channel for data and one for errors, each opened by the port. */
function forwardPort(channels: WebSocket, port: number, pod: SimulatedPod | undefined): void {
  const send = (channel: number, bytes: Buffer) => channels.send(Buffer.concat([Buffer.of(channel), bytes]));
  for (const channel of [0, 1]) send(channel, Buffer.of(port & 255, port >> 8));
  channels.on('error', () => {});
  if (!pod || !serving(pod)) {
    send(1, Buffer.from(`error forwarding port ${port}: dial tcp4 127.0.0.1:${port}: connect: connection refused`));
    return void channels.close();
  }
  const stream = new Duplex({
    read() {},
    write: (chunk, _encoding, done) => done(send(0, chunk) ?? null),
    final: (done) => done(channels.close() ?? null),
  });
  channels.on('message', (message: Buffer) => stream.push(message.subarray(1)));
  podServer(pod).emit('connection', stream);
}
