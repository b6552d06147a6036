import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Metafile } from 'esbuild';
import { cycloneDx } from '../src/image/sbom/cyclonedx.js';

/** `files` are those of the bundle that hold its code. */
type Bundled = { name: string; version: string; license: string; texts: string[]; files: string[] };

/** The packages of which code is left in the bundle. */
export function bundledPackages(outputs: Metafile['outputs']): Bundled[] {
  const packages = new Map<string, Bundled>();
  for (const [file, { inputs }] of Object.entries(outputs)) {
    const kept = Object.keys(inputs).filter((input) => inputs[input]?.bytesInOutput);
    for (const folder of new Set(kept.flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []))) {
      const read = (name: string) => readFileSync(join(folder, name), 'utf8').trim();
      const { name, version, license } = JSON.parse(read('package.json'));
      const texts = readdirSync(folder)
        .filter((one) => /^(licen[cs]e|notice|copying)/i.test(one))
        .map(read);
      // CC0 asks for no notice.
      if (typeof license !== 'string' || (texts.length === 0 && license !== 'CC0-1.0'))
        throw new Error(`${folder} has no licence to ship with its code`);
      const key = `${name} ${version}`;
      packages.set(key, { name, version, license, texts, files: [...(packages.get(key)?.files ?? []), file] });
    }
  }
  return [...packages].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, one]) => one);
}

export const licenses = (packages: Bundled[]) =>
  packages
    .map(({ name, version, license, texts }) => `${[`${name} ${version} (${license})`, ...texts].join('\n\n')}\n`)
    .join(`\n${'-'.repeat(80)}\n\n`);

export function sbom({ name, version }: { name: string; version: string }, bundled: Bundled[]): object {
  const packages = bundled.flatMap((one) => {
    const [own = '', namespace] = one.name.split('/').reverse();
    const fields = { type: 'npm' as const, namespace, name: own, version: one.version, licenses: [one.license] };
    return one.files.map((path) => ({ ...fields, path }));
  });
  return {
    ...cycloneDx({ repository: name, digest: version }, [{ packages, unread: [] }]),
    metadata: { component: { type: 'application', name, version, purl: `pkg:npm/${name}@${version}` } },
  };
}
