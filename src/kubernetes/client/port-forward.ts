import { once } from 'node:events';
import { Duplex } from 'node:stream';
import { WebSocket } from 'ws';
import { ShipError } from '../../system/errors.js';
import { segment } from './discovery.js';
import type { Server } from './server.js';

const [DATA, ERROR] = [0, 1];

/** One connection to a pod's port. Each message starts with its channel, and each channel's first names the port. */
export async function forwardPort(
  server: Server,
  { namespace, name, port }: { namespace: string; name: string; port: number },
  signal: AbortSignal,
): Promise<Duplex> {
  const { credential, transport } = await server.open(signal);
  const socket = await transport.dial(['http/1.1']);
  const path = `/api/v1/namespaces/${segment(namespace)}/pods/${segment(name)}/portforward?ports=${port}`;
  const channels = new WebSocket(server.target.url.href.replace(/\/+$/, '') + path, 'v4.channel.k8s.io', {
    headers: Object.fromEntries([
      ...Object.entries(credential.headers).filter(([, value]) => value),
      ['user-agent', 'ship'],
    ]),
    createConnection: () => socket,
  });
  const failure = (reason: string, message: string) => new ShipError({ reason, object: `Pod/${name}`, message });
  const stream = new Duplex({
    read() {},
    write: (chunk, _encoding, done) => channels.send(Buffer.concat([Buffer.of(DATA), chunk]), done),
    destroy: (error, done) => done(channels.terminate() ?? error),
  }).on('error', () => {});
  const opened = new Set<number | undefined>();
  channels.on('message', (message: Buffer) => {
    const [channel] = message;
    const bytes = message.subarray(opened.has(channel) ? 1 : 3);
    opened.add(channel);
    if (bytes.length > 0 && channel === ERROR) stream.destroy(failure('NotListening', String(bytes)));
    else if (bytes.length > 0) stream.push(bytes);
  });
  channels.on('close', () => stream.push(null)).on('error', () => {});
  await once(channels, 'open', { signal }).catch((error: Error) => {
    stream.destroy();
    throw failure('NotForwarded', `port ${port} could not be forwarded: ${error.message}`);
  });
  // What node:http expects of a socket.
  return Object.assign(stream, { setTimeout() {}, setKeepAlive() {}, ref() {}, unref() {} });
}
