import { groupBy, jsonObject, recordsIn } from '../../system/data.js';
import type { Call } from '../../system/logger.js';
import type { Image } from '../image.js';
import type { RegistryReader } from '../registry/repository.js';
import { findSbom, readSbom, SBOM_FORMATS } from './attached.js';

/** `type` is the package URL's, as `npm` or `deb`. No `from`: it is new. No `to`: it is gone. */
export type PackageChange = { name: string; type?: string; from?: string; to?: string };

type Listed = { name: string; type?: string; version: string };

/** The packages in the SBOM that ship attached to the image, if it did. */
export async function readPackages(
  registries: RegistryReader,
  image: Image,
  call: Call,
): Promise<Listed[] | undefined> {
  const repository = registries.repository(image.repository);
  for (const format of image.digest ? SBOM_FORMATS : []) {
    const sbom = await findSbom(repository, image.digest ?? '', format, call);
    if (sbom) return packagesIn(jsonObject(await readSbom(repository, sbom.digest, format, call)) ?? {});
  }
  return undefined;
}

/** Of CycloneDX or SPDX. What has no package URL is a file, and the `oci` one is the image itself. */
export function packagesIn({ components, packages }: Record<string, unknown>): Listed[] {
  return [...recordsIn(components), ...recordsIn(packages)].flatMap((item) => {
    const urls = [item.purl, ...recordsIn(item.externalRefs).map(({ referenceLocator }) => referenceLocator)];
    const [type] = urls.flatMap((url) => /^pkg:([^/]+)/.exec(String(url))?.[1] ?? []);
    if (type ? type === 'oci' : item.type !== 'operating-system') return [];
    const name = [item.group, item.name].filter(Boolean).join('/');
    return [{ name, type, version: String(item.version ?? item.versionInfo ?? 'unknown') }];
  });
}

/** An image may hold a package in several versions. Only those that came or went are named. */
export function packageChanges(before: Listed[], after: Listed[]): PackageChange[] {
  const byName = (list: Listed[]) => groupBy(list, ({ name, type }) => `${name} ${type}`);
  const [old, next] = [byName(before), byName(after)];
  const only = (these: Listed[], those: Listed[]) =>
    [...new Set(these.map(({ version }) => version))]
      .filter((version) => !those.some((other) => other.version === version))
      .sort()
      .join(', ') || undefined;
  return [...new Set([...old.keys(), ...next.keys()])].sort().flatMap((key) => {
    const [had = [], has = []] = [old.get(key), next.get(key)];
    const [from, to, one] = [only(had, has), only(has, had), has[0] ?? had[0]];
    return one && (from || to) ? [{ name: one.name, type: one.type, from, to }] : [];
  });
}
