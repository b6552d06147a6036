import { ShipError } from '../../system/errors.js';
import { addSecret } from '../../system/redact.js';
import { type Proof, runExecPlugin } from './exec-plugin.js';
import { invalidKubeconfig, pemOf, readBeside, type UserEntry } from './kubeconfig.js';
import type { Target } from './target.js';

export type Credential = Proof & { headers: Record<string, string | string[] | undefined> };

const REREAD_MS = 60_000;
// A plugin on a machine with a wrong clock must not be run for every request.
const SHORTEST_LIFE_MS = 5000;

/** The user's credential, fetched once for all requests, and again when it expires or is refused. */
export class Credentials {
  private held: Credential | undefined;
  private fetching: Promise<Credential> | undefined;

  constructor(
    private readonly target: Target,
    private readonly closed: AbortSignal,
  ) {}

  get renewable(): boolean {
    const { exec, tokenFile, 'auth-provider': provider } = this.target.user;
    return Boolean(exec || tokenFile || provider);
  }

  async current(): Promise<Credential> {
    if (this.held && Date.now() < (this.held.expires ?? Infinity)) return this.held;
    this.fetching ??= this.fetch().finally(() => {
      this.fetching = undefined;
    });
    return this.fetching;
  }

  /** Many requests are refused together; only the first has the credential fetched again. */
  refused(credential: Credential): void {
    if (this.held === credential) this.held = undefined;
  }

  private async fetch(): Promise<Credential> {
    const { user } = this.target;
    const proof = await this.prove();
    const basic = user.username && Buffer.from(`${user.username}:${user.password ?? ''}`).toString('base64');
    const token = proof.token?.trim();
    for (const secret of [token, proof.key, user['client-key-data'], user.password, basic]) addSecret(secret);
    const authorization = token ? `Bearer ${token}` : basic ? `Basic ${basic}` : undefined;
    if (/[^ -~]/.test(authorization ?? ''))
      throw invalidKubeconfig(user.file, "The user's token holds a line break or another character that no token has");
    const expires = proof.expires && Math.max(proof.expires, Date.now() + SHORTEST_LIFE_MS);
    this.held = { ...proof, expires, headers: { authorization, ...impersonation(user) } };
    return this.held;
  }

  private async prove(): Promise<Proof> {
    const { user } = this.target;
    const cert = pemOf(user, user['client-certificate-data'], user['client-certificate']);
    const key = cert && pemOf(user, user['client-key-data'], user['client-key']);
    if (cert && !key) throw invalidKubeconfig(user.file, 'The user has a client certificate without its key');
    if (user.tokenFile) return { cert, key, token: readBeside(user, user.tokenFile), expires: Date.now() + REREAD_MS };
    if (user['auth-provider'] && !user.token) return { cert, key, token: await providerToken(user) };
    if (user.token || user.username || cert || !user.exec) return { cert, key, token: user.token };
    return runExecPlugin(user.exec, this.target, this.closed);
  }
}

async function providerToken({ file, 'auth-provider': authProvider }: UserEntry): Promise<string> {
  if (authProvider?.name !== 'oidc')
    throw invalidKubeconfig(
      file,
      `The auth-provider "${authProvider?.name}" is no longer part of Kubernetes`,
      'Use its credential plugin, such as gke-gcloud-auth-plugin or kubelogin.',
    );
  const { OpenIDConnectAuth } = await import('@kubernetes/client-node/dist/oidc_auth.js');
  const request: { headers: Record<string, string> } = { headers: {} };
  // Its errors may quote the provider's answer. The missing token tells enough.
  await new OpenIDConnectAuth().applyAuthentication({ name: '', authProvider }, request).catch(() => {});
  for (const field of ['id-token', 'refresh-token', 'client-secret']) addSecret(authProvider.config[field]);
  if (request.headers.Authorization) return request.headers.Authorization.replace('Bearer ', '');
  throw new ShipError({
    reason: 'Unauthorized',
    message: "The kubeconfig's OIDC token has expired, and could not be renewed",
    remedy: 'Log in to the cluster again.',
    file,
  });
}

function impersonation(user: UserEntry): Credential['headers'] {
  const extra = Object.entries(user['as-user-extra'] ?? {});
  const utf8 = (value: string) => Buffer.from(value).toString('latin1');
  return {
    'impersonate-user': user.as ? utf8(user.as) : undefined,
    'impersonate-uid': user['as-uid'] || undefined,
    'impersonate-group': user['as-groups']?.map(utf8),
    ...Object.fromEntries(
      extra.map(([key, values]) => [`impersonate-extra-${encodeURIComponent(key)}`, values.map(utf8)]),
    ),
  };
}
