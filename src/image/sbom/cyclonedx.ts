import { PackageURL } from 'packageurl-js';
import deprecatedIds from 'spdx-license-ids/deprecated.json' with { type: 'json' };
import currentIds from 'spdx-license-ids/index.json' with { type: 'json' };
import type { Inventory } from './inventory.js';
import type { Distribution, Package } from './packages/reader.js';

type Bom = { components: { type?: string }[]; [field: string]: unknown };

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

const SPDX = new Set<string>([...currentIds, ...deprecatedIds]);

/** CycloneDX takes one expression, or any number of single licences. */
function licensesOf(declared: string[]): object[] | undefined {
  const [first] = declared;
  if (!first) return undefined;
  const terms = first.replace(/[()]/g, '').split(/ (?:AND|OR) /);
  if (declared.length === 1 && !SPDX.has(first) && terms.every((term) => SPDX.has(term)))
    return [{ expression: first }];
  return declared.map((name) => ({ license: SPDX.has(name) ? { id: name } : { name } }));
}
