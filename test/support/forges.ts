import { randomBytes } from 'node:crypto';
import { createServer, type IncomingMessage } from 'node:http';
import { onTestFinished } from 'vitest';
import { listen } from '../../sandbox/listen.js';

type Kind = 'github' | 'gitlab';
type Reply = { status: number; json?: unknown; headers?: Record<string, string> };
export type Pull = {
  number: number;
  head: string;
  base: string;
  title: string;
  body: string;
  open: boolean;
  fork: boolean;
  commits: string[];
};
export type Note = { id: number; number: number; author: string; body: string };
/** `lost` does the work and cuts the connection; `spent` and `throttled` are the two kinds of rate limit. */
export type Fault = 'lost' | 'spent' | 'throttled' | Reply;

const LONGEST = { github: 65_536, gitlab: 1_000_000 };

/** GitHub Enterprise Server's or GitLab's API for one repository, after the references of REST v3 and v4. It ends with the test. */
export async function startForge(kind: Kind, repository = kind === 'github' ? 'shop/billing' : 'shop/team/billing') {
  const forge = new StandIn(kind, repository);
  const server = createServer(async (request, response) => {
    const text = Buffer.concat(await request.toArray()).toString();
    const reply = forge.answer(request, text ? JSON.parse(text) : {});
    if (!reply) return void response.destroy();
    response.writeHead(reply.status, { 'content-type': 'application/json', ...reply.headers });
    response.end(JSON.stringify(reply.json ?? {}));
  });
  forge.url = `http://127.0.0.1:${await listen(server)}`;
  onTestFinished(() => void server.close().closeAllConnections());
  return forge;
}

class StandIn {
  url = '';
  /** Whose the two tokens are. */
  readonly account: string;
  readonly token = randomBytes(16).toString('hex');
  /** May not write, like a job's for a pull request from a fork. */
  readonly readOnlyToken = randomBytes(16).toString('hex');
  readonly pulls: Pull[] = [];
  readonly comments: Note[] = [];
  /** As `POST /api/v3/…`, refused ones too. */
  readonly requests: string[] = [];
  /** The quick actions that GitLab would have run. */
  readonly commands: string[] = [];
  private readonly faults: { pattern: RegExp; fault: Fault }[] = [];

  constructor(
    readonly kind: Kind,
    readonly repository: string,
  ) {
    this.account = kind === 'github' ? 'github-actions[bot]' : 'project_1_bot';
  }

  get api() {
    return `${this.url}/api/${this.kind === 'github' ? 'v3' : 'v4'}`;
  }

  /** The variables of a CI job for `pull`, or for a push. */
  job(pull?: Pull, token = this.token): Record<string, string> {
    const { url, api, repository } = this;
    if (this.kind === 'github')
      return {
        ...{ GITHUB_ACTIONS: 'true', GITHUB_SERVER_URL: url, GITHUB_API_URL: api },
        ...{ GITHUB_REPOSITORY: repository, GITHUB_TOKEN: token },
        ...(pull && {
          GITHUB_REF: `refs/pull/${pull.number}/merge`,
          GITHUB_BASE_REF: pull.base,
          GITHUB_HEAD_REF: pull.head,
        }),
      };
    return {
      ...{
        GITLAB_CI: 'true',
        CI_SERVER_URL: url,
        CI_API_V4_URL: api,
        CI_PROJECT_PATH: repository,
        GITLAB_TOKEN: token,
      },
      ...(pull && {
        CI_MERGE_REQUEST_IID: String(pull.number),
        CI_MERGE_REQUEST_PROJECT_PATH: repository,
        CI_MERGE_REQUEST_SOURCE_BRANCH_NAME: pull.head,
        CI_MERGE_REQUEST_TARGET_BRANCH_NAME: pull.base,
      }),
    };
  }

  addPull(fields: Partial<Pull> = {}): Pull {
    const usual = { head: 'feature', base: 'main', title: 'A change', body: '', open: true, fork: false, commits: [] };
    const pull = { number: this.pulls.length + 1, ...usual, ...fields };
    this.pulls.push(pull);
    return pull;
  }

  addComment(number: number, author: string, body: string): Note {
    const note = { id: 1000 + this.comments.length, number, author, body };
    this.comments.push(note);
    return note;
  }

  /** The next request that matches, as `POST /api/…`, meets this fault. */
  failNext(pattern: RegExp, fault: Fault): void {
    this.faults.push({ pattern, fault });
  }

  /** The requests that could have changed something. */
  get writes(): string[] {
    return this.requests.filter((line) => !/^GET |graphql$/.test(line));
  }

  answer({ method = '', url = '', headers }: IncomingMessage, body: Record<string, string>): Reply | undefined {
    const line = `${method} ${url}`;
    this.requests.push(line);
    const at = this.faults.findIndex(({ pattern }) => pattern.test(line));
    const fault = at < 0 ? undefined : this.faults.splice(at, 1)[0]?.fault;
    if (typeof fault === 'object') return fault;
    if (fault === 'spent' || fault === 'throttled') return this.limited(fault);
    const token = headers['private-token'] ?? headers.authorization?.replace(/^Bearer /, '');
    if (token !== this.token && token !== this.readOnlyToken)
      return refuse(401, this.kind === 'github' ? 'Bad credentials' : '401 Unauthorized');
    if (token === this.readOnlyToken && method !== 'GET' && !url.endsWith('graphql'))
      return refuse(403, this.kind === 'github' ? 'Resource not accessible by integration' : '403 Forbidden');
    if ([...(body.body ?? body.description ?? '')].length > LONGEST[this.kind])
      return refuse(this.kind === 'github' ? 422 : 400, `is too long (maximum is ${LONGEST[this.kind]} characters)`);
    const reply = this[this.kind](method, new URL(url, this.url), body);
    return fault === 'lost' ? undefined : reply;
  }

  private limited(fault: 'spent' | 'throttled'): Reply {
    const reset = String(Math.floor(Date.now() / 1000) + 1);
    if (this.kind === 'gitlab')
      return { status: 429, headers: { 'ratelimit-remaining': '0', 'ratelimit-reset': reset, 'retry-after': '1' } };
    if (fault === 'throttled')
      return { ...refuse(403, 'You have exceeded a secondary rate limit.'), headers: { 'retry-after': '1' } };
    return {
      ...refuse(403, 'API rate limit exceeded'),
      headers: { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': reset },
    };
  }

  private github(method: string, url: URL, body: Record<string, string>): Reply {
    const pull = ({ number, head, base, title, body, open, fork, commits }: Pull) => ({
      ...{ id: 900 + number, number, title, body: body || null, state: open ? 'open' : 'closed' },
      html_url: `${this.url}/${this.repository}/pull/${number}`,
      head: { ref: head, sha: commits.at(-1) ?? '0'.repeat(40), repo: { id: fork ? 2 : 1 } },
      base: { ref: base, sha: '0'.repeat(40), repo: { id: 1 } },
    });
    const comment = ({ id, number, author, body }: Note) => ({
      ...{ id, body, user: { login: author } },
      html_url: `${this.url}/${this.repository}/pull/${number}#issuecomment-${id}`,
    });
    if (method === 'POST' && url.pathname === '/api/graphql') return ok({ data: { viewer: { login: this.account } } });
    if (url.pathname === '/api/v3/user') return refuse(403, 'Resource not accessible by integration');
    const { route, id, found } = this.route(method, url, `/api/v3/repos/${this.repository}`);
    const query = (name: string) => url.searchParams.get(name);
    const label = ({ fork, head }: Pull) => `${fork ? 'stranger' : this.repository.split('/')[0]}:${head}`;
    if (route === 'GET /pulls') {
      // A `head` without its owner filters nothing.
      const wanted = (one: Pull) => !query('head')?.includes(':') || label(one) === query('head');
      return page(url, 30, this.pulls.filter((one) => one.open && wanted(one)).map(pull));
    }
    if (route === 'GET /commits/:id/pulls') return page(url, 30, this.holding(id).map(pull));
    if (route === 'POST /pulls') {
      if (this.isOpen(body.head, body.base))
        return {
          status: 422,
          json: { message: 'Validation Failed', errors: [{ message: 'A pull request already exists.' }] },
        };
      return ok(pull(this.addPull(body)), 201);
    }
    if (route === 'PATCH /pulls/:id' && found) {
      const { title = found.title, body: text = found.body, state } = body;
      return ok(pull(Object.assign(found, { title, body: text, open: state ? state === 'open' : found.open })));
    }
    if (route === 'GET /issues/:id/comments' && found) return page(url, 30, this.commentsOn(found).map(comment));
    if (route === 'POST /issues/:id/comments' && found)
      return ok(comment(this.addComment(found.number, this.account, body.body ?? '')), 201);
    // Whoever may write to a repository may edit anyone's comment.
    const note = this.comments.find((one) => String(one.id) === id);
    if (route === 'PATCH /issues/comments/:id' && note) return ok(comment(Object.assign(note, { body: body.body })));
    return refuse(404, 'Not Found');
  }

  private gitlab(method: string, url: URL, body: Record<string, string>): Reply {
    const request = ({ number, head, base, title, body, open, fork }: Pull) => ({
      ...{ id: 900 + number, iid: number, title, description: body || null, state: open ? 'opened' : 'closed' },
      ...{ source_branch: head, target_branch: base, source_project_id: fork ? 2 : 1, target_project_id: 1 },
      web_url: `${this.url}/${this.repository}/-/merge_requests/${number}`,
    });
    const note = ({ id, author, body }: Note) => ({ id, body, system: false, author: { username: author } });
    if (url.pathname === '/api/v4/user') return ok({ id: 7, username: this.account });
    const { route, id, found } = this.route(method, url, `/api/v4/projects/${encodeURIComponent(this.repository)}`);
    const query = (name: string) => url.searchParams.get(name);
    const text = (body.description ?? body.body)?.trim();
    this.commands.push(...(text?.match(/^\/\w+/gm) ?? []));
    if (route === 'GET /merge_requests') {
      const wanted = ({ open, head }: Pull) =>
        (open || query('state') !== 'opened') && head === (query('source_branch') ?? head);
      return page(url, 20, this.pulls.filter(wanted).reverse().map(request));
    }
    if (route === 'GET /repository/commits/:id/merge_requests') return page(url, 20, this.holding(id).map(request));
    if (route === 'POST /merge_requests') {
      const { source_branch: head, target_branch: base, title } = body;
      if (this.isOpen(head, base))
        return refuse(409, ['Another open merge request already exists for this source branch']);
      return ok(request(this.addPull({ head, base, title, body: text ?? '' })), 201);
    }
    if (route === 'PUT /merge_requests/:id' && found) {
      const open = found.open && body.state_event !== 'close';
      return ok(request(Object.assign(found, { title: body.title ?? found.title, body: text ?? found.body, open })));
    }
    if (route === 'GET /merge_requests/:id/notes' && found) {
      const notes = this.commentsOn(found).map(note);
      return page(url, 20, query('sort') === 'asc' ? notes : notes.reverse());
    }
    if (route === 'POST /merge_requests/:id/notes' && found)
      return ok(note(this.addComment(found.number, this.account, text ?? '')), 201);
    const edited = found && this.commentsOn(found).find((one) => url.pathname.endsWith(`/${one.id}`));
    if (route === 'PUT /merge_requests/:id/notes/:id' && edited) return ok(note(Object.assign(edited, { body: text })));
    return refuse(404, '404 Not found');
  }

  private route(method: string, { pathname }: URL, prefix: string) {
    const path = pathname.startsWith(`${prefix}/`) ? pathname.slice(prefix.length) : '';
    const ids = /(?<=\/)[0-9a-f]+(?=\/|$)/g;
    const id = path.match(ids)?.[0] ?? '';
    return {
      route: `${method} ${path.replace(ids, ':id')}`,
      id,
      found: this.pulls.find(({ number }) => String(number) === id),
    };
  }

  private holding = (sha: string) => this.pulls.filter(({ commits }) => commits.includes(sha));
  private commentsOn = (pull: Pull) => this.comments.filter(({ number }) => number === pull.number);
  private isOpen = (head?: string, base?: string) =>
    this.pulls.some((one) => one.open && !one.fork && one.head === head && one.base === base);
}

const ok = (json: unknown, status = 200): Reply => ({ status, json });
const refuse = (status: number, message: string | string[]): Reply => ({ status, json: { message } });

function page(url: URL, usual: number, items: unknown[]): Reply {
  const size = Math.min(100, Number(url.searchParams.get('per_page') ?? usual));
  const at = Number(url.searchParams.get('page') ?? 1);
  const last = Math.max(1, Math.ceil(items.length / size));
  const pages = { ...(at > 1 && { prev: at - 1 }), ...(at < last && { next: at + 1 }), first: 1, last };
  const link = Object.entries(pages).map(([relation, number]) => {
    url.searchParams.set('page', String(number));
    return `<${url}>; rel="${relation}"`;
  });
  return { ...ok(items.slice((at - 1) * size, at * size)), headers: { link: link.join(', ') } };
}
