import type * as z from 'zod';
import { pause } from '../../system/abort.js';
import { parseJson } from '../../system/data.js';
import { isTransient } from '../../system/http/network-error.js';
import { request } from '../../system/http/request.js';
import { isTransientStatus } from '../../system/http/retry.js';
import { backoffMs } from '../../system/retry.js';
import { type Answer, HostDenied, HostError, PERMISSIONS, rateLimitMs, refusal } from './errors.js';
import type { GitHost, HostAddress } from './host.js';
import { TITLES, tokenAdvice, tokenFor } from './servers.js';

/** `doing` completes "ship could not …". A POST is not repeated after a lost answer, unless it `onlyReads`. */
type ApiCall = { doing: string; body?: object; onlyReads?: boolean };

const ATTEMPTS = 5;
const MOST_WAITING_MS = 130_000;
const MOST_PAGES = 200;
const MOVED = [301, 302, 307, 308];
const GITHUB_HEADERS = { accept: 'application/vnd.github+json', 'x-github-api-version': '2022-11-28' };

/** A Git server's JSON API. The token goes to its origin and no other. */
export class Api {
  readonly tokenMissing: GitHost['tokenMissing'];
  readonly #token: string | undefined;

  constructor(
    readonly address: HostAddress,
    env: NodeJS.ProcessEnv,
    readonly signal?: AbortSignal,
  ) {
    this.#token = tokenFor(address, env);
    this.tokenMissing = this.#token
      ? undefined
      : {
          reason: 'TokenMissing',
          message: `There is no token for ${TITLES[address.kind]} at ${new URL(address.api).host}`,
          remedy: `${tokenAdvice(address, env)}. The token needs ${PERMISSIONS[address.kind]}.`,
        };
  }

  async send<Value>(method: string, path: string, shape: z.ZodType<Value>, call: ApiCall): Promise<Value> {
    return this.read(await this.exchange(method, new URL(this.address.api + path), call), shape, call);
  }

  /** Every page. */
  async list<Item>(path: string, page: z.ZodType<Item[]>, call: ApiCall): Promise<Item[]> {
    const url = new URL(this.address.api + path);
    const items: Item[] = [];
    for (let pages = 0; pages < MOST_PAGES; pages++) {
      const answer = await this.exchange('GET', url, call);
      items.push(...this.read(answer, page, call));
      const next = /<[^>?]*\?([^>]*)>\s*;\s*rel="next"/.exec(String(answer.headers.link))?.[1];
      if (next === undefined) return items;
      // Only the query is taken: behind a proxy, a Git server may not know its own address.
      url.search = next;
    }
    throw new HostError({
      reason: 'TooManyPages',
      message: `Ship could not ${call.doing} in ${this.address.repository}: there are more than ${MOST_PAGES} pages`,
      remedy: 'Close some pull requests, or start a new one.',
    });
  }

  private async exchange(method: string, first: URL, call: ApiCall): Promise<Answer> {
    if (this.tokenMissing) throw new HostDenied(this.tokenMissing);
    const repeatable = method !== 'POST' || call.onlyReads;
    let [url, waitedMs] = [first, 0];
    for (let attempt = 1; ; attempt++) {
      const last = attempt === ATTEMPTS;
      const answer = await this.once(method, url, call).catch((error: unknown) => {
        if (last || !repeatable || !isTransient(error)) throw error;
      });
      if (answer && answer.status < 300) return answer;
      const moved = answer && movedTo(answer, url);
      const waitMs = answer ? rateLimitMs(answer) : undefined;
      waitedMs += waitMs ?? 0;
      const again =
        waitMs === undefined ? repeatable && isTransientStatus(answer?.status ?? 0) : waitedMs <= MOST_WAITING_MS;
      if (answer && (last || !(moved || again))) throw refusal(this.address, call.doing, answer);
      if (moved) url = moved;
      else await pause((waitMs ?? 0) + backoffMs(attempt), this.signal);
    }
  }

  private async once(method: string, url: URL, { body }: ApiCall): Promise<Answer> {
    const headers = {
      authorization: `Bearer ${this.#token}`,
      'content-type': body && 'application/json',
      ...(this.address.kind === 'github' ? GITHUB_HEADERS : { accept: 'application/json' }),
    };
    const response = await request(url, { method, headers, body: body && JSON.stringify(body), signal: this.signal });
    return { status: response.status, headers: response.headers, text: await response.text() };
  }

  private read<Value>({ text, status }: Answer, shape: z.ZodType<Value>, { doing }: ApiCall): Value {
    const result = shape.safeParse(parseJson(text));
    if (result.success) return result.data;
    const { api, kind } = this.address;
    const message = `Ship could not ${doing}: ${api} does not answer as ${TITLES[kind]}'s API does`;
    throw new HostError({ reason: 'NotAForge', message, remedy: 'Check git.forge and git.api in ship.yaml.' }, status);
  }
}

/** Where a renamed repository now is, if that is on the same server. */
function movedTo({ status, headers: { location } }: Answer, from: URL): URL | undefined {
  if (!MOVED.includes(status) || !location || !URL.canParse(location, from.href)) return undefined;
  const to = new URL(location, from);
  return to.origin === from.origin ? to : undefined;
}
