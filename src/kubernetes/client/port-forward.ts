import { Duplex } from 'node:stream';
import { failureOf, ShipError } from '../../system/errors.js';
import { hasStatus } from '../cluster.js';
import { openChannels } from './channels.js';
import type { Server } from './server.js';

const [DATA, ERROR] = [0, 1];

/** One connection to a pod's port. Each channel's first message names the port. */
export async function forwardPort(
  server: Server,
  { port, ...pod }: { namespace: string; name: string; port: number },
  signal: AbortSignal,
): Promise<Duplex> {
  const object = `Pod/${pod.name}`;
  let channels: Awaited<ReturnType<typeof openChannels>> | undefined;
  const stream = new Duplex({
    read: () => channels?.socket.resume(),
    write: (chunk, _encoding, done) => channels?.send(DATA, chunk, done),
    destroy: (error, done) => done(channels?.socket.terminate() ?? error),
  }).on('error', () => {});
  const opened = new Set<number>();
  channels = await openChannels(server, {
    ...{ pod, signal, to: `portforward?ports=${port}`, protocols: ['v4.channel.k8s.io'] },
    subject: { action: `forward port ${port} of ${object}`, object },
    onMessage(channel, message, socket) {
      const bytes = message.subarray(opened.has(channel) ? 0 : 2);
      opened.add(channel);
      if (bytes.length === 0) return;
      if (channel === ERROR) stream.destroy(new ShipError({ reason: 'NotListening', object, message: String(bytes) }));
      else if (!stream.push(bytes)) socket.pause();
    },
  }).catch((error: unknown) => {
    const { message, remedy } = failureOf(error);
    const refused = hasStatus(error, 401, 403)
      ? { message, remedy }
      : { message: `port ${port} could not be forwarded: ${message}` };
    throw new ShipError({ reason: 'NotForwarded', object, ...refused });
  });
  if (stream.destroyed) channels.socket.terminate();
  channels.socket.on('close', () => stream.push(null));
  // What node:http expects of a socket.
  return Object.assign(stream, { setTimeout() {}, setKeepAlive() {}, ref() {}, unref() {} });
}
