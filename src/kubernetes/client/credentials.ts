import { dirname, resolve } from 'node:path';
import { parseJson, valueAt } from '../../system/data.js';
import { ShipError } from '../../system/errors.js';
import { ProgramError, runProgram } from '../../system/process.js';
import { addSecret } from '../../system/redact.js';
import { withTerminal } from '../../system/terminal.js';
import { type ExecEntry, invalidKubeconfig, pemOf, readBeside, type UserEntry } from './kubeconfig.js';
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

/** What proves who the user is, until `expires`. */
type Proof = { token?: string; cert?: string; key?: string; expires?: number };

// Long enough for a login in a browser.
const TIMEOUT_MS = 120_000;

async function runExecPlugin(exec: ExecEntry, target: Target, signal: AbortSignal): Promise<Proof> {
  const remedy = 'Log in to the cluster, so that "kubectl version" works, then run again.';
  const failed = (problem: string, logs?: string[]) =>
    new ShipError({ reason: 'CredentialPluginFailed', message: `The credential plugin ${problem}`, remedy, logs });
  const atTerminal = Boolean(process.stderr.isTTY);
  const interactive = atTerminal && Boolean(process.stdin.isTTY) && exec.interactiveMode !== 'Never';
  if (exec.interactiveMode === 'Always' && !interactive)
    throw failed(`${exec.command} needs a terminal, and there is none`);
  const { apiVersion } = exec;
  const spec = { interactive, cluster: exec.provideClusterInfo ? clusterInfo(target) : undefined };
  const command = /[\\/]/.test(exec.command) ? resolve(dirname(target.user.file), exec.command) : exec.command;
  const run = () =>
    runProgram([command, ...exec.args], {
      env: {
        ...Object.fromEntries(exec.env.map(({ name, value }) => [name, value])),
        KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion, kind: 'ExecCredential', spec }),
      },
      install: exec.installHint,
      timeoutMs: TIMEOUT_MS,
      atTerminal,
      signal,
    });
  const output = await (atTerminal ? withTerminal(run) : run()).catch((error) => {
    if (!(error instanceof ProgramError) || error.failure.reason === 'ProgramMissing') throw error;
    throw failed(error.message, error.failure.logs);
  });

  const answer = parseJson(output.trim());
  if (answer === undefined) throw failed(`${exec.command} did not print JSON`);
  const [token, cert, key, expiry] = ['token', 'clientCertificateData', 'clientKeyData', 'expirationTimestamp']
    .map((field) => valueAt(answer, ['status', field]))
    .map((value) => (typeof value === 'string' && value ? value : undefined));
  if (valueAt(answer, ['apiVersion']) !== apiVersion) throw failed(`${exec.command} did not answer in ${apiVersion}`);
  if (!token && !(cert && key)) throw failed(`${exec.command} gave neither a token nor a certificate with its key`);
  return { token, cert, key, expires: Date.parse(expiry ?? '') || undefined };
}

function clusterInfo({ cluster, ca }: Target): object {
  return {
    server: cluster.server,
    'tls-server-name': cluster['tls-server-name'],
    'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'],
    'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
    'proxy-url': cluster['proxy-url'],
    'disable-compression': cluster['disable-compression'],
    config: cluster.extensions.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension,
  };
}
