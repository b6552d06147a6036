import { Readable } from 'node:stream';
import { ShipError } from '../../system/errors.js';
import { NetworkError } from '../../system/http/network-error.js';
import { type HttpResponse, request } from '../../system/http/request.js';
import { withRetries } from '../../system/http/retry.js';
import type { Call } from '../../system/logger.js';
import { SharedWork } from '../../system/once.js';
import { allowsPlainHttp, isLoopbackHost } from './address.js';
import { Authenticator, type Need, parseChallenge } from './auth.js';
import { explanation, refusal } from './errors.js';
import type { Content } from './formats.js';

export type RegistryRequest = Call &
  Need & {
    method: 'GET' | 'HEAD' | 'POST' | 'PUT';
    /** A path, or an address that the registry gave. */
    target: string | URL;
    headers?: Record<string, string>;
    body?: Content['open'];
    /** Any other status is thrown as a `RegistryError`. */
    expect: number[];
    attempts?: number;
    whole?: number;
    /** Asked for where a token with `scopes` is refused. */
    otherScopes?: string[];
  };

/** `url` is where the answer came from: relative addresses in it start there. */
export type RegistryResponse = HttpResponse & { url: URL };

const REDIRECTS = [301, 302, 303, 307, 308];
const MOST_REDIRECTS = 8;

/** Requests to one registry: its scheme, redirects, retries, and a second try after a challenge. */
export class Transport {
  readonly auth: Authenticator;
  private readonly origins = new SharedWork<string>();

  constructor(
    readonly host: string,
    private readonly insecure: readonly string[],
  ) {
    this.auth = new Authenticator(host, (url) => this.mayUse(url));
  }

  async send(wanted: RegistryRequest): Promise<RegistryResponse> {
    const { signal, action, attempts, whole, otherScopes } = wanted;
    const origin = await this.origins.get('', wanted, () => this.greet(signal));
    let url = new URL(wanted.target, origin);
    const attempt = async (refused?: string): Promise<HttpResponse> => {
      const authorization = await this.auth.header(wanted, wanted, refused);
      const response = await this.follow(wanted, origin, authorization);
      url = response.url;
      const challenge = parseChallenge(response.headers['www-authenticate']);
      if (response.status !== 401 || !challenge || refused !== undefined || url.origin !== origin) return response;
      // Sending a refused password again would only bring the account nearer to being locked.
      if (challenge.scheme === 'basic' && authorization?.startsWith('Basic')) return response;
      response.discard();
      this.auth.challenge = challenge;
      return attempt(authorization ?? '');
    };
    const response = await withRetries(attempt, { signal, attempts, whole });
    if (wanted.expect.includes(response.status)) return { ...response, url };
    if (
      response.status === 401 &&
      otherScopes &&
      this.auth.challenge?.scheme === 'bearer' &&
      (await this.auth.login())
    ) {
      response.discard();
      return this.send({ ...wanted, scopes: otherScopes, otherScopes: undefined });
    }
    if (response.status !== 401 && response.status !== 403) throw await refusal(this.host, action, response);
    throw await this.auth.denial(action, response.status, await explanation(response));
  }

  private async follow(wanted: RegistryRequest, origin: string, authorization?: string): Promise<RegistryResponse> {
    const { method, signal } = wanted;
    let url = new URL(wanted.target, origin);
    for (let hops = 0; hops <= MOST_REDIRECTS; hops++) {
      // A registry behind a proxy that ends TLS may give its own address with the wrong scheme.
      if (url.host === new URL(origin).host) url = new URL(`${origin}${url.pathname}${url.search}`);
      if (!this.mayUse(url)) throw this.misdirected(`sent ship on to ${url.host} without HTTPS`);
      const headers = { ...wanted.headers, authorization: url.origin === origin ? authorization : undefined };
      const body = wanted.body && Readable.from(wanted.body(), { objectMode: false });
      const response = await request(url, { method, headers, body, signal });
      const { location } = response.headers;
      if (!REDIRECTS.includes(response.status) || !location) return { ...response, url };
      response.discard();
      url = new URL(location, url);
    }
    throw this.misdirected(`redirected more than ${MOST_REDIRECTS} times`);
  }

  /** Finds the scheme that the registry speaks, and how it wants clients to log in. */
  private async greet(signal?: AbortSignal): Promise<string> {
    const host = this.host === 'docker.io' ? 'registry-1.docker.io' : this.host;
    const plain = allowsPlainHttp(host, this.insecure) ? ['http'] : [];
    // On loopback plain HTTP is the usual case, and setting up TLS takes longer than the request.
    const schemes = isLoopbackHost(host) ? ['http', 'https'] : ['https', ...plain];
    const failures: unknown[] = [];
    for (const scheme of schemes) {
      const origin = new URL(`${scheme}://${host}`).origin;
      const attempts = scheme === schemes.at(-1) ? undefined : 1;
      try {
        const response = await withRetries(() => request(`${origin}/v2/`, { signal }), { signal, attempts });
        response.discard();
        // What a TLS server answers to plain HTTP.
        if (response.status === 400 && attempts) continue;
        if (response.status === 404) throw this.misdirected('does not answer as an image registry');
        this.auth.challenge = parseChallenge(response.headers['www-authenticate']);
        return origin;
      } catch (error) {
        if (!(error instanceof NetworkError) || error.failure.reason === 'CertificateRejected') throw advised(error);
        failures.push(error);
      }
    }
    throw advised(failures[0]);
  }

  private mayUse({ protocol, host }: URL): boolean {
    if (protocol !== 'http:') return protocol === 'https:';
    return allowsPlainHttp(this.host, this.insecure) && allowsPlainHttp(host, this.insecure);
  }

  private misdirected(problem: string): ShipError {
    return new ShipError({
      reason: 'BadRegistry',
      message: `${this.host} ${problem}`,
      remedy: "Check the registry's address. A host on plain HTTP must be named in insecureRegistries.",
    });
  }
}

function advised(error: unknown): unknown {
  if (!(error instanceof NetworkError)) return error;
  if (error.failure.reason === 'CertificateRejected')
    return new ShipError({ ...error.failure, remedy: "Name the registry's CA file in NODE_EXTRA_CA_CERTS." });
  if (error.code !== 'EPROTO' && error.code !== 'ERR_SSL_WRONG_VERSION_NUMBER') return error;
  return new ShipError({ ...error.failure, remedy: 'If it speaks plain HTTP, name it in insecureRegistries.' });
}
