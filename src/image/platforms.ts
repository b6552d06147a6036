import { isRecord, jsonObject } from '../system/data.js';
import { ShipError } from '../system/errors.js';
import type { Call } from '../system/logger.js';
import type { Descriptor, ImageManifest, Platform } from './registry/formats.js';
import type { RepositoryReader } from './registry/repository-reader.js';

/** An image's configuration. Fields that ship does not know are carried along. */
export type ImageSettings = Partial<Platform> & {
  config?: { Env?: string[]; Labels?: Record<string, string>; [field: string]: unknown };
  rootfs: { type: 'layers'; diff_ids: string[] };
  history?: object[];
  created?: string;
};

/** The images behind `version`: itself, or those of an index that `wanted` takes. */
export async function platformImages(
  repository: RepositoryReader,
  version: string,
  call: Call,
  wanted = (_: Platform) => true,
): Promise<ImageManifest[]> {
  const { content } = await repository.manifest(version, call);
  if (!('manifests' in content)) return [content];
  // BuildKit keeps its attestations in the index, under the platform unknown/unknown.
  const members = content.manifests.filter(
    ({ platform }) => !platform || (platform.os !== 'unknown' && wanted(platform)),
  );
  return (await Promise.all(members.map(({ digest }) => platformImages(repository, digest, call, wanted)))).flat();
}

export async function readSettings(
  repository: RepositoryReader,
  config: Descriptor,
  call: Call,
): Promise<ImageSettings> {
  const settings = jsonObject(await repository.document(config, call));
  const diffIds = isRecord(settings?.rootfs) ? (settings.rootfs.diff_ids ?? []) : undefined;
  if (Array.isArray(diffIds)) return { ...settings, rootfs: { type: 'layers', diff_ids: diffIds } };
  throw new ShipError({
    reason: 'UnsupportedImage',
    message: `What ${repository.name} holds there is not a container image`,
    remedy: 'Check the reference: it may name a chart or another artifact.',
  });
}

/** From `linux/arm/v7`. */
export function parsePlatform(text: string): Platform {
  const [os = '', architecture = '', variant] = text.split('/');
  return { os, architecture, variant };
}

export function formatPlatform({ os, architecture, variant }: Platform): string {
  return [os, architecture, variant].filter(Boolean).join('/');
}

/** Whether an image for `offered` is one for `wanted`. */
export function runsOn(offered: Platform, wanted: Platform): boolean {
  const implied: Record<string, string> = { amd64: 'v1', arm64: 'v8', arm: 'v7' };
  const full = (platform: Platform) =>
    formatPlatform({ ...platform, variant: platform.variant || implied[platform.architecture] });
  return full(offered) === full(wanted);
}
