import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { scratch } from '../support/sandbox.js';

export function write(dir, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  }
  return dir;
}

/** What `render` and `bump` take, for a scratch folder of `files`. */
export function release(files, more = {}) {
  return {
    dir: write(scratch(), files),
    sources: [{ source: 'path', path: '.' }],
    namespace: 'shop',
    release: 'billing',
    images: [],
    toGit: false,
    firstChecksum: async () => true,
    ...more,
  };
}

export const object = (kind, name, rest = '', apiVersion = 'v1') =>
  `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata:\n  name: ${name}\n${rest}`;

export const printing = (text) => ({
  source: 'command',
  command: [process.execPath, '-e', `process.stdout.write(${JSON.stringify(text)})`],
});
