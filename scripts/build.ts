import { mkdir, rm, writeFile } from 'node:fs/promises';
import { execa } from 'execa';
import manifest from '../package.json' with { type: 'json' };
import { bundle } from './bundle.js';
import { bundledPackages, licenses, sbom } from './bundled-packages.js';
import { SCHEMAS } from './schemas.js';

await rm('dist', { recursive: true, force: true });
await mkdir('dist/schema', { recursive: true });
await Promise.all([
  bundle('dist').then(async (outputs) => {
    const packages = bundledPackages(outputs);
    await writeFile('dist/THIRD-PARTY-LICENSES.txt', licenses(packages));
    await writeFile('dist/sbom.cdx.json', JSON.stringify(sbom(manifest, packages), null, 2));
  }),
  execa('tsc', ['-p', 'scripts/tsconfig.types.json'], { preferLocal: true, stdio: 'inherit' }),
  ...Object.entries(SCHEMAS).map(([name, schema]) => writeFile(`dist/schema/${name}`, JSON.stringify(schema, null, 2))),
]);
