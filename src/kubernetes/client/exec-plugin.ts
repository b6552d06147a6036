import { dirname, resolve } from 'node:path';
import { valueAt } from '../../system/data.js';
import { ShipError } from '../../system/errors.js';
import { parseJson } from '../../system/json.js';
import { ProgramError, runProgram } from '../../system/process.js';
import type { ExecEntry } from './kubeconfig.js';
import type { Target } from './target.js';

/** What proves who the user is, until `expires`. */
export type Proof = { token?: string; cert?: string; key?: string; expires?: number };

// Long enough for a login in a browser.
const TIMEOUT_MS = 120_000;

export async function runExecPlugin(exec: ExecEntry, target: Target, signal: AbortSignal): Promise<Proof> {
  const remedy = 'Log in to the cluster, so that "kubectl version" works without a prompt, then run again.';
  const failed = (problem: string, logs?: string[]) =>
    new ShipError({ reason: 'CredentialPluginFailed', message: `The credential plugin ${problem}`, remedy, logs });
  if (exec.interactiveMode === 'Always') throw failed(`${exec.command} needs a terminal, which ship does not give it`);
  const { apiVersion } = exec;
  const spec = { interactive: false, cluster: exec.provideClusterInfo ? clusterInfo(target) : undefined };
  const command = /[\\/]/.test(exec.command) ? resolve(dirname(target.user.file), exec.command) : exec.command;
  const output = await runProgram([command, ...exec.args], {
    env: {
      ...Object.fromEntries(exec.env.map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion, kind: 'ExecCredential', spec }),
    },
    install: exec.installHint,
    timeoutMs: TIMEOUT_MS,
    signal,
  }).catch((error) => {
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
