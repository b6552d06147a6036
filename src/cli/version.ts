import { readFileSync } from 'node:fs';
import { packagedFile } from '../system/installation.js';

export const version = (): string => JSON.parse(readFileSync(packagedFile('package.json'), 'utf8')).version;
