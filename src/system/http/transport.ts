import type { Agent } from 'node:http';
import type { Socket } from 'node:net';
import { onAbort, unlessAborted } from '../abort.js';
import { agentFor, dial, type Route } from './dial.js';
import { Http2Connection, type Incoming, type Outgoing } from './http2.js';
import { requestOn } from './request.js';

/** Requests to one server: on one HTTP/2 connection where it offers that, else on a pool of HTTP/1.1 ones. */
export class Transport {
  private connections: Http2Connection[] = [];
  private pool: Agent | undefined;
  private dialing: Promise<void> | undefined;

  constructor(
    private readonly route: Route,
    private readonly closed: AbortSignal,
  ) {
    onAbort(closed, () => {
      for (const connection of this.connections) connection.close();
      this.pool?.destroy();
    });
  }

  /** Resolves once a request could go out at once. Nothing has been sent when it fails. */
  async ready(signal: AbortSignal): Promise<void> {
    if (this.pool || this.connections.some(({ usable }) => usable)) return;
    this.dialing ??= this.connect().finally(() => {
      this.dialing = undefined;
    });
    await unlessAborted(this.dialing, signal);
  }

  async send(request: Outgoing): Promise<Incoming> {
    const connection = () => this.connections.find(({ usable }) => usable);
    if (!this.pool && !connection()) await this.ready(request.signal);
    if (this.pool) return requestOn(this.pool, this.route.url, request.path, request);
    // Where even the newest is unusable, it fails the request or queues it.
    return (connection() ?? this.connections.at(-1))?.send(request) ?? this.send(request);
  }

  private async connect(): Promise<void> {
    const socket = await this.dial(['h2', 'http/1.1']);
    if ('alpnProtocol' in socket && socket.alpnProtocol === 'h2') {
      const connection = new Http2Connection(this.route.url, socket);
      this.connections.push(connection);
      socket.once('close', () => {
        this.connections = this.connections.filter((other) => other !== connection);
      });
      return;
    }
    const spare = [socket.unref()];
    this.pool = agentFor(this.route.url, async () => {
      const first = spare.pop();
      return first?.writable ? first.ref() : this.dial(['http/1.1']);
    });
  }

  dial(protocols: string[]): Promise<Socket> {
    return dial({ ...this.route, tls: { ...this.route.tls, ALPNProtocols: protocols } }, this.closed);
  }
}
