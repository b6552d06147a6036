import { posix } from 'node:path';
import type { Distribution, Evidence, Package } from './packages/reader.js';
import type { LayerScan } from './scan-layer.js';

/** What is in one image's final file system. */
export type Inventory = {
  distribution?: Distribution;
  packages: (Package & { path: string })[];
  unread: { what: string; path: string }[];
};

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
    packages: sorted.flatMap(([path, { packages = [] }]) => packages.map((item) => ({ ...item, path: `/${path}` }))),
    unread: sorted.flatMap(([path, { unread }]) => (unread ? [{ what: unread, path: `/${path}` }] : [])),
  };
}

function hides({ replaced, emptied }: LayerScan, file: string): boolean {
  for (let path = file; path !== '.'; path = posix.dirname(path))
    if (replaced.has(path) || emptied.has(posix.dirname(path))) return true;
  return false;
}
