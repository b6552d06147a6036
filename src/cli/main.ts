#!/usr/bin/env node
import { version } from './version.js';

const args = process.argv.slice(2);
if (args.length === 1 && args[0] === '--version') process.stdout.write(`${version()}\n`);
else void import('./program.js').then(({ main }) => main(args));
