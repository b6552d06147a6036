import { rm } from 'node:fs/promises';
import { execa } from 'execa';
import { bundle } from './bundle.js';

await rm('dist', { recursive: true, force: true });
await Promise.all([
  bundle('dist'),
  execa('tsc', ['-p', 'scripts/tsconfig.types.json'], { preferLocal: true, stdio: 'inherit' }),
]);
