import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { isKeyService, type Project } from '../../config/project.js';
import { type Failure, ShipError } from '../../system/errors.js';
import type { Call } from '../../system/logger.js';
import { someOf } from '../../system/quantities.js';
import { type Image, referenceOf } from '../image.js';
import type { RegistryReader } from '../registry/repository.js';
import { secretSource } from '../secret-source.js';
import { SIGNATURE } from './bundle.js';
import { openSigner } from './signer.js';
import { keylessVerifier, openVerifier, type Verifier } from './verifier.js';

type Unsigned = { image: Image; logs?: string[] };

/** Whose signature the environment needs: the key that it names, or else the project's own signer where that is known. */
export async function requiredSigner(project: Project, call: Call): Promise<Verifier | undefined> {
  const { sign, dir, environment } = project;
  if (environment.requireSignature) return openVerifier(environment.requireSignature, project, call);
  if (!sign) return undefined;
  if ('keyless' in sign) return keylessVerifier(project, sign.keyless);
  if (isKeyService(sign.key)) return openVerifier(sign.key, project, call);
  const source = secretSource(sign.key, dir);
  const beside = `${sign.key.replace(/\.key$/, '')}.pub`;
  if ('file' in source && existsSync(resolve(dir, beside))) return openVerifier(beside, project, call);
  // A job that only deploys is often given neither the private key nor its password.
  const withheld = (reason: string) =>
    reason === 'SecretMissing' || (reason === 'WrongKeyPassword' && !process.env.COSIGN_PASSWORD);
  try {
    return (await openSigner(project, sign, call)).verifier;
  } catch (error) {
    if (error instanceof ShipError && withheld(error.failure.reason)) return undefined;
    throw error;
  }
}

/** Whether what this project signs is what `verifier` asks for. */
export async function signsAs(project: Project, verifier: Verifier, call: Call): Promise<boolean> {
  if (!project.sign) return false;
  const { keys } = (await openSigner(project, project.sign, call)).verifier;
  if (verifier.keys.length === 0) return keys.length === 0;
  return keys.some((own) => verifier.keys.some((key) => key.equals(own)));
}

export async function findUnsigned(
  images: Image[],
  verifier: Verifier,
  { registries, signal }: Call & { registries: RegistryReader },
): Promise<Unsigned[]> {
  const found = images.map(async (image): Promise<Unsigned[]> => {
    if (!image.digest) return [{ image }];
    const repository = registries.repository(image.repository);
    const { proven, logs } = await verifier.prove(repository, image.digest, [SIGNATURE], { signal });
    return proven.length > 0 ? [] : [{ image, logs }];
  });
  return (await Promise.all(found)).flat();
}

export function unsignedFailure(unsigned: Unsigned[], { name }: Verifier, { environment }: Project): Failure {
  const images = someOf(unsigned.map(({ image }) => referenceOf(image)));
  return {
    reason: 'SignatureMissing',
    message: `${environment.name} takes only images signed by ${name}, and there is no such signature on ${images}`,
    remedy: 'Deploy an image that was built and signed with that key. If you vouch for this one, sign it: cosign sign',
    logs: unsigned.find(({ logs }) => logs)?.logs,
  };
}
