import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { podTemplateOf } from '../../src/kubernetes/objects/pods.js';
import { findImages } from '../../src/manifests/images.js';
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

export const digest = `sha256:${'a'.repeat(64)}`;
export const image = (more = {}) => ({
  name: 'api',
  repository: 'localhost:5000/shop/api',
  tag: '12e4567',
  digest,
  match: [],
  bump: { digest: true },
  ...more,
});
export const NEW = `localhost:5000/shop/api:12e4567@${digest}`;
export const OLD = 'localhost:5000/shop/api:old';

export const imagesOf = ({ manifests }) =>
  manifests.flatMap((each) => findImages(each.object).map(({ reference }) => reference));
export const checksums = ({ manifests }) =>
  manifests.flatMap((each) => podTemplateOf(each.object)?.metadata?.annotations?.['checksum/config'] ?? []);
export const filesOf = ({ edits }) => Object.fromEntries(edits.map(({ path, after }) => [path, after]));
