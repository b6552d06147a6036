import type { IncomingHttpHeaders } from 'node:http';
import { type ClientHttp2Session, connect, constants } from 'node:http2';
import type { Socket } from 'node:net';
import { onAbort } from '../abort.js';
import { errorCode } from '../errors.js';
import { NetworkError, networkError } from './network-error.js';

export type Outgoing = {
  method: string;
  path: string;
  headers: Record<string, string | string[] | undefined>;
  body?: string;
  idleMs: number;
  signal: AbortSignal;
};
export type Incoming = { status: number; headers: IncomingHttpHeaders; body: AsyncIterable<Buffer> };

// The default window of 64 KiB would cost a round trip for every 64 KiB of a list.
const WINDOW = 16 * 1024 * 1024;
const SESSION_MEGABYTES = 512;
const BEAT_MS = 2000;
const SILENT_BEATS = 5;

/** One HTTP/2 connection. It keeps the process alive only while a request is open. */
export class Http2Connection {
  private readonly session: ClientHttp2Session;
  private open = 0;
  private heartbeat: NodeJS.Timeout | undefined;

  constructor(
    private readonly url: URL,
    private readonly socket: Socket,
  ) {
    this.session = connect(url.origin, {
      createConnection: () => socket,
      maxSessionMemory: SESSION_MEGABYTES,
      settings: { initialWindowSize: WINDOW, enablePush: false },
    });
    // Each open request gets the error too.
    this.session.on('error', () => {});
    this.session.once('connect', () => this.session.destroyed || this.session.setLocalWindowSize(WINDOW));
    this.session.unref();
  }

  /** False after GOAWAY or a cut, and while the server's limit on open requests is reached. */
  get usable(): boolean {
    const { session } = this;
    return !session.closed && !session.destroyed && this.open < (session.remoteSettings.maxConcurrentStreams ?? 100);
  }

  send({ method, path, headers, body, idleMs, signal }: Outgoing): Promise<Incoming> {
    const { host } = this.url;
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      if (this.session.closed || this.session.destroyed) throw new NetworkError(host, 'ECONNRESET');
      const length = body === undefined ? undefined : Buffer.byteLength(body);
      const stream = this.session.request(
        { ':method': method, ':path': path, 'content-length': length, ...headers },
        { endStream: body === undefined },
      );
      let cause: unknown;
      let answered = false;
      const failure = () => cause ?? new NetworkError(host, 'ECONNRESET');
      const stop = (reason: unknown) => {
        cause ??= reason;
        reject(cause);
        stream.close(constants.NGHTTP2_CANCEL);
        stream.destroy();
      };
      const forget = onAbort(signal, () => stop(signal.reason));
      this.count(1);
      stream.setTimeout(idleMs, () => stop(new NetworkError(host, 'ETIMEDOUT')));
      stream.on('error', (error) => {
        if (!errorCode(error)?.startsWith('ERR_HTTP2')) cause ??= networkError(host, error);
      });
      stream.on('close', () => {
        forget();
        this.count(-1);
        // Making an error takes a stack trace, which shows over thousands of requests.
        if (!answered) reject(failure());
      });
      async function* chunks(): AsyncGenerator<Buffer> {
        try {
          yield* stream;
        } catch {
          throw failure();
        }
        // Node ends the body of a cancelled stream as if it were whole.
        if (stream.rstCode) throw failure();
      }
      stream.on('response', (head) => {
        answered = true;
        resolve({ status: head[':status'] ?? 0, headers: head, body: chunks() });
      });
      if (body !== undefined) stream.end(body);
    });
  }

  close(): void {
    this.session.destroy();
    this.socket.destroy();
  }

  private count(change: 1 | -1): void {
    this.open += change;
    if (this.open === 0) {
      clearInterval(this.heartbeat);
      this.session.unref();
    } else if (this.open === 1 && change === 1) {
      this.session.ref();
      this.heartbeat = this.listenForSilence();
    }
  }

  /** A connection that a NAT or load balancer has forgotten looks just like a quiet watch, until it is pinged. */
  private listenForSilence(): NodeJS.Timeout {
    let heard = this.socket.bytesRead;
    let silent = 0;
    return setInterval(() => {
      silent = this.socket.bytesRead === heard ? silent + 1 : 0;
      heard = this.socket.bytesRead;
      if (silent === 1 && !this.session.destroyed) this.session.ping(() => {});
      if (silent < SILENT_BEATS) return;
      this.session.destroy(new NetworkError(this.url.host, 'ETIMEDOUT'));
      this.socket.destroy();
    }, BEAT_MS).unref();
  }
}
