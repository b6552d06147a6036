#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { Script } from 'node:vm';
import { version } from './version.js';

/**
 * The program is one script beside this file, with the code that V8 compiled from it when it was built. That starts
 * several times quicker than modules do. Another version of Node ignores the compiled code and reads the script.
 */
function loadProgram(): typeof import('./program.js') {
  const filename = fileURLToPath(new URL('program.js', import.meta.url));
  const script = new Script(readFileSync(filename, 'latin1'), {
    filename,
    cachedData: readFileSync(`${filename}.cache`),
  });
  const module = { exports: {} as typeof import('./program.js') };
  script.runInThisContext()(module, createRequire(import.meta.url), import.meta.url);
  return module.exports;
}

const args = process.argv.slice(2);
if (args.length === 1 && args[0] === '--version') process.stdout.write(`${version()}\n`);
else void loadProgram().main(args, (url) => import(url));
