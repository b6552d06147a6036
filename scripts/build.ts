import { mkdir, rm, writeFile } from 'node:fs/promises';
import { execa } from 'execa';
import { bundle } from './bundle.js';
import { notices } from './notices.js';
import { SCHEMAS } from './schemas.js';

await rm('dist', { recursive: true, force: true });
await mkdir('dist/schema', { recursive: true });
await Promise.all([
  bundle('dist').then((outputs) => writeFile('dist/THIRD-PARTY-LICENSES.txt', notices(outputs))),
  execa('tsc', ['-p', 'scripts/tsconfig.types.json'], { preferLocal: true, stdio: 'inherit' }),
  ...Object.entries(SCHEMAS).map(([name, schema]) => writeFile(`dist/schema/${name}`, JSON.stringify(schema, null, 2))),
]);
