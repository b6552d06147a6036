import { UsageError } from '../../system/errors.js';
import { isLoopback } from '../../system/http/proxy.js';
import { fullRepository, type Image, splitReference } from '../image.js';
import { isDigest, isTag } from './formats.js';

const HOST = /^([a-z0-9][a-z0-9.-]*|\[[0-9a-f:]+\])(:\d+)?$/i;
const PATH_PART = /^[a-z0-9]+((\.|__?|-+)[a-z0-9]+)*$/;

export function addressOf(repository: string): { host: string; path: string } {
  const [host = '', ...parts] = fullRepository(repository).split('/');
  if (HOST.test(host) && URL.canParse(`https://${host}`) && parts.every((part) => PATH_PART.test(part)))
    return { host, path: parts.join('/') };
  throw invalid(repository);
}

/** A checked reference. One with neither tag nor digest means `latest`, as it does to Docker. */
export function parseReference(reference: string): Omit<Image, 'name'> & { version: string } {
  const { repository, tag, digest } = splitReference(reference);
  addressOf(repository);
  const wrong = (tag !== undefined && !isTag(tag)) || (digest !== undefined && !isDigest(digest));
  if (wrong || reference.split('@').length > 2) throw invalid(reference);
  if (digest) return { repository, tag, digest, version: digest };
  return { repository, tag: tag ?? 'latest', version: tag ?? 'latest' };
}

export function isLoopbackHost(host: string): boolean {
  return URL.canParse(`http://${host}`) && isLoopback(new URL(`http://${host}`));
}

export function allowsPlainHttp(host: string, insecure: readonly string[]): boolean {
  return isLoopbackHost(host) || insecure.includes(host);
}

function invalid(reference: string): UsageError {
  return new UsageError({
    reason: 'InvalidImageName',
    message: `${JSON.stringify(reference)} is not the name of an image`,
    remedy: 'Write it as registry.example.com/shop/api, in lower case; a reference may add :TAG and @sha256:DIGEST.',
  });
}
