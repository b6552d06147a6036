#!/usr/bin/env node
import { version } from '../system/paths.js';
import { watchOutput } from './exit.js';

const args = process.argv.slice(2);
if (args.length === 1 && args[0] === '--version') {
  const exit = watchOutput();
  process.stdout.write(`${version()}\n`);
  void exit(0);
} else void import('./program.js').then(({ main }) => main(args));
