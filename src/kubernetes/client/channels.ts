import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { WebSocket } from 'ws';
import { parseJson } from '../../system/data.js';
import { refusal, type Subject, statusOf } from './api-errors.js';
import { segment } from './discovery.js';
import type { Server } from './server.js';

const PING_MS = 20_000;

type Opening = {
  pod: { namespace: string; name: string };
  /** The pod's subresource, with its query. */
  to: string;
  protocols: string[];
  subject: Subject;
  signal: AbortSignal;
  onMessage(channel: number, bytes: Buffer, socket: WebSocket): void;
};

/** A WebSocket to a pod, through the API server and the node. Each message starts with the number of its channel. */
export async function openChannels(server: Server, { pod, to, protocols, subject, signal, onMessage }: Opening) {
  const { credential, transport } = await server.open(signal);
  const connection = await transport.dial(['http/1.1']);
  const path = `/api/v1/namespaces/${segment(pod.namespace)}/pods/${segment(pod.name)}/${to}`;
  const socket = new WebSocket(server.target.url.href.replace(/\/+$/, '') + path, protocols, {
    headers: Object.fromEntries([
      ...Object.entries(credential.headers).filter(([, value]) => value),
      ['user-agent', 'ship'],
    ]),
    createConnection: () => connection,
  });
  socket.on('error', () => {});
  socket.on('message', (message: Buffer) => onMessage(message[0] ?? 0, message.subarray(1), socket));
  socket.on('unexpected-response', async (_request, answer) => {
    const body = await text(answer).catch(() => '');
    socket.emit('error', refusal(statusOf(answer.statusCode ?? 500, parseJson(body) ?? body), subject));
  });
  await once(socket, 'open', { signal }).catch((error: unknown) => {
    socket.terminate();
    throw error;
  });
  // A load balancer closes a connection that is quiet, as a shell often is.
  const timer = setInterval(() => socket.ping(), PING_MS).unref();
  socket.on('close', () => clearInterval(timer));
  const send = (channel: number, bytes: Buffer, done?: (error?: Error) => void) =>
    socket.send(Buffer.concat([Buffer.of(channel), bytes]), done);
  return { socket, send };
}
