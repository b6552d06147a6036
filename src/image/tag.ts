import type { ImageConfig } from '../config/project.js';
import { UsageError } from '../system/errors.js';
import { contentHash } from '../system/hash.js';
import { isTag } from './registry/formats.js';

/** Whatever goes into the image without being in commit `sha` adds a hash, so that a tag stands for one content. */
export function tagOf(
  image: Pick<ImageConfig, 'name' | 'tag' | 'buildVariables'>,
  sha: string,
  dirty?: string,
): string {
  const tag = [
    image.tag.replaceAll('{sha}', sha.slice(0, 12)),
    ...(Object.keys(image.buildVariables).length ? [contentHash(image.buildVariables).slice(0, 8)] : []),
    ...(dirty ? ['dirty', dirty.slice(0, 8)] : []),
  ].join('-');
  if (isTag(tag)) return tag;
  throw new UsageError({
    reason: 'InvalidTag',
    message: `The tag of image ${image.name} would be ${JSON.stringify(tag)}, which no registry takes`,
    remedy: 'Change its `tag` to give at most 128 letters, digits, "_", "." and "-", with no "." or "-" first.',
  });
}
