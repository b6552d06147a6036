import { randomBytes } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll } from 'vitest';
import { Daemon } from '../../sandbox/daemon.js';
import { freePorts } from '../../sandbox/listen.js';
import { scratch } from './sandbox.js';

export type GiteaUser = { name: string; password: string; token: string };

const random = () => randomBytes(8).toString('hex');

/** A real Gitea on loopback for the enclosing suite, as in `withProgram('gitea')('…', () => { const gitea = useGitea(); })`. */
export function useGitea(): Gitea {
  const gitea = new Gitea();
  beforeAll(() => gitea.start(), 120_000);
  afterAll(() => gitea.stop());
  return gitea;
}

class Gitea {
  /** As `127.0.0.1:PORT`. It is also the container registry's: `${host}/${user.name}/IMAGE`. */
  host = '';
  url = '';
  admin: GiteaUser = { name: 'keeper', password: random(), token: '' };
  private daemon?: Daemon;
  private readonly kill = () => void this.daemon?.kill();

  async start(): Promise<void> {
    const dir = scratch();
    const { port } = await freePorts('port');
    this.host = `127.0.0.1:${port}`;
    this.url = `http://${this.host}`;
    mkdirSync(join(dir, 'data'));
    writeFileSync(join(dir, 'app.ini'), settings(dir, port));
    const place = ['--work-path', dir, '--config', join(dir, 'app.ini')];
    process.once('exit', this.kill);
    // Gitea writes its own name into Git's global settings, which every test shares.
    const env = { GIT_CONFIG_GLOBAL: join(dir, 'gitconfig') };
    this.daemon = new Daemon(dir, 'gitea', ['web', ...place], env);
    await this.daemon.until(async () => (await fetch(`${this.url}/api/healthz`)).ok);
    const { name, password } = this.admin;
    const account = ['--username', name, '--password', password, '--email', `${name}@ship.invalid`];
    await execa('gitea', ['admin', 'user', 'create', ...place, ...account, '--admin', '--must-change-password=false'], {
      env,
    });
    this.admin.token = await this.token(this.admin);
  }

  async stop(): Promise<void> {
    process.off('exit', this.kill);
    await this.daemon?.kill();
  }

  /** Calls `/api/v1${path}`, and throws on any answer but success. */
  async api(method: string, path: string, body?: object, { name, password }: GiteaUser = this.admin) {
    const response = await fetch(`${this.url}/api/v1${path}`, {
      method,
      headers: { authorization: `Basic ${btoa(`${name}:${password}`)}`, 'content-type': 'application/json' },
      body: body && JSON.stringify(body),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${text}`);
    return text ? JSON.parse(text) : undefined;
  }

  async user(): Promise<GiteaUser> {
    const user = { name: `user-${random()}`, password: random(), token: '' };
    const account = { username: user.name, password: user.password, email: `${user.name}@ship.invalid` };
    await this.api('POST', '/admin/users', { ...account, must_change_password: false });
    return { ...user, token: await this.token(user) };
  }

  /** Another token, with scopes such as `read:issue` or `write:package`. */
  async token(user: GiteaUser, scopes = ['all']): Promise<string> {
    return (await this.api('POST', `/users/${user.name}/tokens`, { name: random(), scopes }, user)).sha1;
  }

  /** An empty private repository, to which `writers` may push too. `remote` holds the owner's login. */
  async repository(owner = this.admin, writers: GiteaUser[] = []) {
    const made = await this.api('POST', '/user/repos', { name: `repository-${random()}`, private: true }, owner);
    const path: string = made.full_name;
    for (const { name } of writers)
      await this.api('PUT', `/repos/${path}/collaborators/${name}`, { permission: 'write' });
    return {
      path,
      url: `${this.url}/${path}.git`,
      remote: `http://${owner.name}:${owner.token}@${this.host}/${path}.git`,
    };
  }
}

function settings(dir: string, port: number): string {
  return `RUN_USER = ${userInfo().username}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = ${join(dir, 'data/gitea.db')}
SQLITE_JOURNAL_MODE = MEMORY
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[repository]
DEFAULT_BRANCH = main
[oauth2]
ENABLED = false
JWT_SIGNING_ALGORITHM = HS256
[indexer]
ISSUE_INDEXER_TYPE = db
REPO_INDEXER_ENABLED = false
[queue]
TYPE = channel
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
[log]
LEVEL = Warn
`;
}
