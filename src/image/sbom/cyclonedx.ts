import { PackageURL } from 'packageurl-js';
import spdxIds from 'spdx-license-ids/index.json' with { type: 'json' };
import type { Inventory } from './inventory.js';
import type { Distribution, Package } from './packages/reader.js';

export type Bom = { components: { type?: string }[]; [field: string]: unknown };

const SPDX = new Set<string>(spdxIds);

/** One document for all platforms of an image. It has no time or serial number, so one digest gives one document. */
export function cycloneDx(subject: { repository: string; digest: string }, inventories: Inventory[]): Bom {
  const packages = new Map<string, { item: Package; paths: Set<string> }>();
  for (const { distribution, packages: items } of inventories)
    for (const item of items) {
      // The library leaves a plus sign as it is, which the specification does not.
      const purl = purlOf(item, distribution).replaceAll('+', '%2B');
      packages.set(purl, { item, paths: (packages.get(purl)?.paths ?? new Set<string>()).add(item.path) });
    }
  const system = inventories.find(({ distribution }) => distribution)?.distribution;
  const libraries = [...packages]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([purl, { item, paths }]) => ({
      'bom-ref': purl,
      type: 'library',
      group: item.namespace,
      name: item.name,
      version: item.version,
      purl,
      licenses: item.license ? [licenseOf(item.license)] : undefined,
      evidence: { occurrences: [...paths].map((location) => ({ location })) },
    }));
  const systems = system ? [{ type: 'operating-system', name: system.id, version: system.version }] : [];
  return {
    bomFormat: 'CycloneDX',
    specVersion: '1.6',
    version: 1,
    metadata: {
      tools: { components: [{ type: 'application', name: 'ship' }] },
      component: { type: 'container', name: subject.repository, version: subject.digest },
    },
    components: [...systems, ...libraries],
  };
}

function purlOf({ type, namespace, name, version, architecture }: Package, system?: Distribution): string {
  if (type === 'npm') return new PackageURL(type, namespace, name, version).toString();
  const qualifiers = {
    ...(architecture && { arch: architecture }),
    ...(system && { distro: [system.id, system.version].filter(Boolean).join('-') }),
  };
  const vendor = system?.id ?? (type === 'deb' ? 'debian' : 'alpine');
  return new PackageURL(type, vendor, name, version, qualifiers).toString();
}

function licenseOf(declared: string): object {
  if (SPDX.has(declared)) return { license: { id: declared } };
  const terms = declared.replace(/[()]/g, '').split(/ (?:AND|OR) /);
  return terms.every((term) => SPDX.has(term)) ? { expression: declared } : { license: { name: declared } };
}
