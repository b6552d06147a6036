import { apk } from './apk.js';
import { copyright } from './copyright.js';
import { dpkg } from './dpkg.js';
import { go } from './go.js';
import { npm } from './npm.js';
import { osRelease } from './os-release.js';
import { python } from './python.js';
import type { PackageReader } from './reader.js';

/** An SBOM that silently lacks a whole format would be trusted too far. */
function unread(what: string, pattern: RegExp): PackageReader {
  return { matches: (path) => pattern.test(path), read: async () => ({ unread: what }) };
}

export const READERS: PackageReader[] = [
  npm,
  dpkg,
  apk,
  python,
  copyright,
  osRelease,
  unread('an rpm database', /^(var\/lib|usr\/share|usr\/lib\/sysimage)\/rpm\/(Packages(\.db)?|rpmdb\.sqlite)$/),
  unread('Java archives', /\.[jwe]ar$/),
  unread('Ruby gems', /\/specifications\/.*\.gemspec$/),
  unread('PHP packages', /(^|\/)composer\/installed\.json$/),
  unread('.NET packages', /\.deps\.json$/),
  go,
];
