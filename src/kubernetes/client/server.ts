import { createSecureContext } from 'node:tls';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { unlessAborted } from '../../system/abort.js';
import { isRecord, valueAt } from '../../system/data.js';
import { errorCode } from '../../system/errors.js';
import type { Incoming } from '../../system/http/http2.js';
import { NetworkError } from '../../system/http/network-error.js';
import { collect } from '../../system/http/request.js';
import { Transport } from '../../system/http/transport.js';
import type { Call } from '../../system/logger.js';
import { MASK } from '../../system/redact.js';
import type { Subject } from './api-errors.js';
import { type Credential, Credentials } from './credentials.js';
import { invalidKubeconfig } from './kubeconfig.js';
import type { Target } from './target.js';

export type Message = Call & {
  method?: string;
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  body?: object;
  contentType?: string;
  subject: Subject;
  /** `watch`: the body is followed as it comes. `relayed`: the answer is a pod's, not the API server's. */
  mode?: 'watch' | 'relayed';
};

export type Line = { credential: Credential; transport: Transport };

// The server itself gives up on a request after a minute.
const IDLE_MS = 65_000;
const FIRST_IDLE_MS = 20_000;
const LONGEST_BODY = 500 * 1024 * 1024;

/** Single exchanges with the API server, as the kubeconfig's user. */
export class Server {
  readonly credentials: Credentials;
  answered = false;
  private readonly closing = new AbortController();
  readonly closed = this.closing.signal;
  private readonly transports = new Map<string | undefined, Transport>();
  private readonly warned = new Set<string>();
  private skewMs = 0;

  constructor(
    readonly target: Target,
    private readonly warn: (message: string) => void,
  ) {
    this.credentials = new Credentials(target, this.closed);
  }

  now(): number {
    return Date.now() + this.skewMs;
  }

  close(): void {
    this.closing.abort(new Error('The connection to the cluster was closed'));
  }

  /** Does all that may be slow before a request: the login and the handshake. */
  async open(signal: AbortSignal): Promise<Line> {
    const credential = await unlessAborted(this.credentials.current(), signal);
    // A certificate belongs to a connection, so a renewed one needs a new connection.
    const transport = this.transports.get(credential.cert) ?? this.transportFor(credential);
    this.transports.set(credential.cert, transport);
    await transport.ready(signal);
    return { credential, transport };
  }

  async exchange({ credential, transport }: Line, message: Message, signal: AbortSignal): Promise<Incoming> {
    const { url, cluster } = this.target;
    const { method = 'GET', body, mode } = message;
    const given = Object.entries(message.query ?? {}).filter(([, value]) => value !== undefined);
    const query = given.map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`).join('&');
    const sentAt = Date.now();
    const answer = await transport.send({
      method,
      path: url.pathname.replace(/\/+$/, '') + message.path + (query && `?${query}`),
      headers: {
        ...credential.headers,
        'user-agent': 'ship',
        accept: mode === 'relayed' ? '*/*' : 'application/json, */*',
        'accept-encoding': mode || cluster['disable-compression'] ? undefined : 'gzip',
        'content-type': body && (message.contentType ?? 'application/json'),
      },
      body: body && JSON.stringify(body),
      idleMs: this.answered || body ? IDLE_MS : FIRST_IDLE_MS,
      signal,
    });
    // A gateway's error says nothing of the server behind it.
    this.answered ||= answer.status < 502;
    if (mode !== 'relayed') this.note(answer, message, sentAt);
    return answer;
  }

  async read({ headers, body }: Incoming): Promise<string> {
    const { host } = this.target.url;
    const bytes = await collect(host, body, LONGEST_BODY);
    if (headers['content-encoding'] !== 'gzip') return bytes.toString();
    return promisify(gunzip)(bytes, { maxOutputLength: LONGEST_BODY }).then(String, () => {
      throw new NetworkError(host, 'ECONNRESET');
    });
  }

  private note({ headers }: Incoming, { subject, body }: Message, sentAt: number): void {
    // `Date` is in whole seconds, so the estimate moves only as far as an answer contradicts it.
    const date = Date.parse(headers.date ?? '');
    if (date) this.skewMs = Math.min(Math.max(this.skewMs, date - Date.now()), date + 999 - sentAt);
    for (const warning of warningsIn(headers.warning)) {
      if (this.warned.has(warning)) continue;
      this.warned.add(warning);
      this.warn(subject.secret ? withoutValuesOf(body, warning) : warning);
    }
  }

  private transportFor({ cert, key }: Credential): Transport {
    const { url, proxy, ca, cluster, user } = this.target;
    try {
      const tls = {
        // As in Go, an intermediate certificate is an authority too.
        secureContext: createSecureContext({ ca, cert, key, allowPartialTrustChain: true }),
        servername: cluster['tls-server-name'] || undefined,
        rejectUnauthorized: !cluster['insecure-skip-tls-verify'],
      };
      return new Transport({ url, proxy, tls }, this.closed);
    } catch (error) {
      throw invalidKubeconfig(user.file, `The user's client certificate and key cannot be used (${errorCode(error)})`);
    }
  }
}

/** The texts in a `Warning` header. Node joins repeated headers with commas, and reads their bytes as Latin-1. */
export function warningsIn(header: string | undefined): string[] {
  const found = Buffer.from(header ?? '', 'latin1')
    .toString()
    .matchAll(/299 \S+ "((?:[^"\\]|\\.)*)"/g);
  return [...found].map(([, quoted = '']) => quoted.replace(/\\(.)/g, '$1'));
}

/** A webhook's warning may quote the Secret that it was shown. */
export function withoutValuesOf(secret: unknown, warning: string): string {
  const values = (field: string) => {
    const entries = valueAt(secret, [field]);
    return isRecord(entries) ? Object.values(entries).map(String) : [];
  };
  const decoded = values('data').map((value) => Buffer.from(value, 'base64').toString());
  const encoded = values('stringData').map((value) => Buffer.from(value).toString('base64'));
  return [...values('data'), ...values('stringData'), ...decoded, ...encoded]
    .flatMap((value) => value.split('\n').map((line) => line.trim()))
    .filter(Boolean)
    .sort((a, b) => b.length - a.length)
    .reduce((text, value) => text.replaceAll(value, MASK), warning);
}
