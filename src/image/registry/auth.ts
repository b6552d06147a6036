import { jsonObject, recordsIn } from '../../system/data.js';
import { ShipError } from '../../system/errors.js';
import { type HttpRequest, request } from '../../system/http/request.js';
import { withRetries } from '../../system/http/retry.js';
import type { Call } from '../../system/logger.js';
import { once, SharedWork } from '../../system/once.js';
import { addSecret } from '../../system/redact.js';
import { denial, explanation, refusal } from './errors.js';
import { findLogin, type Login } from './logins.js';

/** The rights that a request needs. `action` names it in messages. */
export type Need = { scopes: string[]; action: string };

type Token = { value: string; renewAt: number };

const DEFAULT_LIFE_S = 60;

/** Answers one registry's challenges. Knows nothing of the requests that the answers go on. */
export class Authenticator {
  challenge: Challenge | undefined;
  readonly login = once(() => findLogin(this.host, process.env, this.troubles));
  private readonly troubles: string[] = [];
  private readonly tokens = new SharedWork<Token>();

  constructor(
    private readonly host: string,
    private readonly mayCarryLogin: (url: URL) => boolean,
  ) {}

  /** The `Authorization` header. A token that is old, or was `refused`, is replaced. */
  async header(need: Need, call: Call, refused?: string): Promise<string | undefined> {
    const { challenge } = this;
    if (!challenge) return undefined;
    const login = await this.login();
    if (challenge.scheme === 'basic') return login && basic(login);
    const token = await this.tokens.get(
      need.scopes.join(' '),
      call,
      () => this.fetchToken(challenge, login, need, call),
      ({ value, renewAt }) => Date.now() < renewAt && `Bearer ${value}` !== refused,
    );
    return `Bearer ${token.value}`;
  }

  async denial(action: string, status: number, why: string) {
    return denial(this.host, action, { login: await this.login(), trouble: this.troubles[0] }, status, why);
  }

  private async fetchToken(
    { realm, service }: Challenge & { scheme: 'bearer' },
    login: Login | undefined,
    { scopes, action }: Need,
    { signal }: Call,
  ): Promise<Token> {
    const url = URL.canParse(realm) ? new URL(realm) : undefined;
    if (!url || !this.mayCarryLogin(url)) throw this.badService('is not an HTTPS address');
    let options: HttpRequest = { headers: { authorization: login && basic(login) } };
    if (login?.refresh) {
      const grant = { grant_type: 'refresh_token', refresh_token: login.secret, client_id: 'ship' };
      const body = new URLSearchParams({ ...grant, service: service ?? '', scope: scopes.join(' ') }).toString();
      options = { method: 'POST', headers: { 'content-type': 'application/x-www-form-urlencoded' }, body };
    } else {
      if (service) url.searchParams.set('service', service);
      for (const scope of scopes) url.searchParams.append('scope', scope);
    }
    const response = await withRetries(() => request(url, { ...options, signal }), { signal, whole: 1024 * 1024 });
    if ([400, 401, 403].includes(response.status))
      throw await this.denial(action, response.status, await explanation(response));
    if (response.status !== 200) throw await refusal(this.host, `give a token to ${action}`, response);
    const answer = jsonObject(await response.buffer());
    const value = answer?.token || answer?.access_token;
    if (typeof value !== 'string') throw this.badService('answered without a token');
    addSecret(value);
    return { value, renewAt: Date.now() + (Number(answer?.expires_in) || DEFAULT_LIFE_S) * 800 };
  }

  private badService(problem: string): ShipError {
    return new ShipError({
      reason: 'BadTokenService',
      message: `The token service that ${this.host} names ${problem}`,
      remedy: "Check the registry's external address. A service on plain HTTP must be named in insecureRegistries.",
    });
  }
}

/** Whether a token says that it lacks `action` on the repository. Opaque tokens say nothing. */
export function withholds(header: string | undefined, path: string, action: string): boolean {
  const access = jsonObject(Buffer.from(header?.split('.')[1] ?? '', 'base64url'))?.access;
  const entries = recordsIn(access).filter(({ name }) => name === path);
  const granted = entries.flatMap(({ actions }) => actions);
  return entries.length > 0 && !granted.includes(action) && !granted.includes('*');
}

function basic({ username, secret }: Login): string {
  return `Basic ${Buffer.from(`${username}:${secret}`).toString('base64')}`;
}

/** What a registry asks of a client that is not logged in. */
type Challenge = { scheme: 'basic' } | { scheme: 'bearer'; realm: string; service?: string };

/** Reads a `WWW-Authenticate` header, which may offer several schemes. Tokens are preferred. */
export function parseChallenge(header = ''): Challenge | undefined {
  const offers = new Map<string, Map<string, string>>();
  let parameters = new Map<string, string>();
  for (const [, name = '', quoted, bare] of header.matchAll(/([\w-]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?/g)) {
    const value = quoted?.replace(/\\(.)/g, '$1') ?? bare;
    if (value === undefined) {
      parameters = new Map();
      offers.set(name.toLowerCase(), parameters);
    } else parameters.set(name.toLowerCase(), value);
  }
  const bearer = offers.get('bearer');
  const realm = bearer?.get('realm');
  if (realm) return { scheme: 'bearer', realm, service: bearer?.get('service') };
  return offers.has('basic') ? { scheme: 'basic' } : undefined;
}
