import { posix } from 'node:path';
import type { Distribution, Evidence, Package } from './packages/reader.js';
import type { LayerScan } from './scan-layer.js';

/** What is in one image's final file system. */
export type Inventory = {
  distribution?: Distribution;
  packages: (Package & { path: string })[];
  unread: { what: string; path: string }[];
};

const MOST_LINKS = 8;

/** `layers` go from the lowest up. */
export function inventoryOf(layers: LayerScan[]): Inventory {
  const files = new Map<string, Evidence>();
  for (const layer of layers) {
    for (const path of files.keys()) if (hides(layer, path)) files.delete(path);
    for (const [path, evidence] of layer.found) files.set(path, evidence);
  }
  // In this order etc/os-release comes before usr/lib/os-release, which it overrides.
  const sorted = [...files].sort(([a], [b]) => (a < b ? -1 : 1));
  return {
    distribution: sorted.find(([, { distribution }]) => distribution)?.[1].distribution,
    packages: sorted.flatMap(([path, { packages = [] }]) =>
      packages.map((item) => ({
        ...item,
        ...(item.type === 'deb' && { licenses: debianLicenses(files, item.name) }),
        path: `/${path}`,
      })),
    ),
    unread: sorted.flatMap(([path, { unread }]) => (unread ? [{ what: unread, path: `/${path}` }] : [])),
  };
}

function hides({ replaced, emptied }: LayerScan, file: string): boolean {
  for (let end = file.length; end > 0; end = file.lastIndexOf('/', end - 1))
    if (replaced.has(file.slice(0, end)) || emptied.has(file.slice(0, end))) return true;
  return emptied.has('.');
}

/** Packages from one source often share a folder, or the file, through links. */
function debianLicenses(files: Map<string, Evidence>, name: string): string[] | undefined {
  let path = `usr/share/doc/${name}/copyright`;
  for (let hops = 0; hops < MOST_LINKS; hops++) {
    const folder = files.get(posix.dirname(path))?.link;
    const next = folder ? `${folder}/${posix.basename(path)}` : files.get(path)?.link;
    if (!next) break;
    path = next;
  }
  return files.get(path)?.licenses;
}
