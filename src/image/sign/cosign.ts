import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { KeylessIdentity, Project, SignConfig } from '../../config/project.js';
import { ShipError } from '../../system/errors.js';
import type { Call } from '../../system/logger.js';
import { SharedWork } from '../../system/once.js';
import { scratchFolder } from '../../system/paths.js';
import { ProgramError, runProgram } from '../../system/process.js';
import { allowsPlainHttp } from '../registry/address.js';
import type { RepositoryReader } from '../registry/repository-reader.js';
import { SIGNATURE, type Statement } from './bundle.js';

const INSTALL = 'Install cosign 3: keyless signing and key services need it.';
// Left to itself, cosign would enter every private image in a public log.
const WITHOUT_LOG = ['--use-signing-config=false', '--tlog-upload=false'];

const publicKeys = new SharedWork<string>();

/** The public half of a key that a service holds, as PEM. */
export function publicKeyOf(address: string, project: Project, call: Call): Promise<string> {
  return publicKeys.get(address, call, () =>
    cosign(['public-key', `--key=${address}`], project, call).catch(
      explain('KeyUnavailable', `Could not get the public key of ${address}`),
    ),
  );
}

export async function signWithCosign(
  project: Project,
  sign: SignConfig,
  repository: RepositoryReader,
  { digest, predicateType, predicate }: Statement,
  call: Call & { tagged?: boolean },
): Promise<void> {
  let action = ['sign'];
  if (predicateType !== SIGNATURE) {
    const file = join(scratchFolder('attest'), 'predicate.json');
    await writeFile(file, JSON.stringify(predicate));
    action = ['attest', `--type=${predicateType}`, `--predicate=${file}`];
  }
  const who = 'key' in sign ? [`--key=${sign.key}`, ...(sign.args ?? WITHOUT_LOG)] : (sign.args ?? []);
  const format = call.tagged
    ? ['--new-bundle-format=false', ...('key' in sign ? [] : ['--use-signing-config=false'])]
    : [];
  await cosign([...action, '--yes', ...format, ...who, ...target(project, repository, digest)], project, call).catch(
    explain('SigningFailed', `Could not sign ${repository.reference(digest)}`),
  );
}

/** Undefined where cosign accepts the statement as made by `identity`; otherwise what it said. */
export async function keylessObjection(
  project: Project,
  { identity, issuer }: KeylessIdentity,
  repository: RepositoryReader,
  { digest, predicateType }: Pick<Statement, 'digest' | 'predicateType'>,
  call: Call,
): Promise<string[] | undefined> {
  const pattern = identity.replace(/[\\^$.|?+()[\]{}]/g, '\\$&').replaceAll('*', '.*');
  const who = [`--certificate-identity-regexp=^${pattern}$`, `--certificate-oidc-issuer=${issuer}`];
  // `cosign verify` would take any attestation for a signature.
  const action = ['verify-attestation', `--type=${predicateType}`];
  try {
    await cosign([...action, ...who, ...target(project, repository, digest)], project, call);
    return undefined;
  } catch (error) {
    if (error instanceof ProgramError && error.exitCode !== undefined) return error.failure.logs ?? [];
    throw error;
  }
}

function target(project: Project, repository: RepositoryReader, digest: string): string[] {
  const plain = allowsPlainHttp(repository.host, project.insecureRegistries);
  return [...(plain ? ['--allow-http-registry'] : []), repository.reference(digest)];
}

export function cosign(args: string[], { dir }: Project, { signal }: Call): Promise<string> {
  // With COSIGN_REPOSITORY, signatures would go where ship never looks.
  return runProgram(['cosign', ...args], { cwd: dir, env: { COSIGN_REPOSITORY: '' }, signal, install: INSTALL });
}

function explain(reason: string, what: string) {
  return (error: unknown): never => {
    if (!(error instanceof ProgramError) || error.exitCode === undefined) throw error;
    const remedy = "Fix what cosign's log shows: usually this job's login to the key service, or its OIDC token.";
    throw new ShipError({ reason, message: `${what}: ${error.message}`, remedy, logs: error.failure.logs });
  };
}
