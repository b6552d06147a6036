import { PackageURL } from 'packageurl-js';
import type { Inventory } from './inventory.js';
import { licensesOf } from './licenses.js';
import type { Distribution, Package } from './packages/reader.js';

export type Bom = { components: { type?: string }[]; [field: string]: unknown };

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
      licenses: licensesOf(item.licenses ?? []),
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

function purlOf({ type, namespace, name, version, architecture, upstream }: Package, system?: Distribution): string {
  if (type === 'npm') return new PackageURL(type, namespace, name, version).toString();
  if (type === 'pypi') return new PackageURL(type, undefined, name.replace(/[-_.]+/g, '-'), version).toString();
  // The library refuses the versions of Go itself, and of modules that are not quite semantic.
  if (type === 'golang') {
    const path = name.split('/').map(encodeURIComponent).join('/');
    return `pkg:golang/${path}${version ? `@${encodeURIComponent(version.replace(/^go/, ''))}` : ''}`;
  }
  const qualifiers = {
    ...(architecture && { arch: architecture }),
    ...(system && { distro: [system.id, system.version].filter(Boolean).join('-') }),
    ...(upstream && upstream !== name && { upstream }),
  };
  const vendor = system?.id ?? (type === 'deb' ? 'debian' : 'alpine');
  return new PackageURL(type, vendor, name, version, qualifiers).toString();
}
