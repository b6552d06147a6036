#!/usr/bin/env node
import { version } from './version.js';

// Answered before anything else is loaded.
if (process.argv.length === 3 && process.argv[2] === '--version') process.stdout.write(`${version()}\n`);
else await (await import('./program.js')).main(process.argv.slice(2));
