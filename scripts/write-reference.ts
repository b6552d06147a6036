import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { reference } from './reference.js';

const pages = reference();
rmSync('docs/reference', { recursive: true, force: true });
mkdirSync('docs/reference');
for (const [file, text] of Object.entries(pages)) writeFileSync(file, text);
