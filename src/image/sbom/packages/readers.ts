import { apk } from './apk.js';
import { dpkg } from './dpkg.js';
import { npm } from './npm.js';
import { osRelease } from './os-release.js';
import type { PackageReader } from './reader.js';

/** An SBOM that silently lacks a whole format would be trusted too far. */
function unread(what: string, pattern: RegExp): PackageReader {
  return { claims: (path) => pattern.test(path), read: async () => ({ unread: what }) };
}

export const READERS: PackageReader[] = [
  npm,
  dpkg,
  apk,
  osRelease,
  unread('an rpm database', /^(var\/lib|usr\/share|usr\/lib\/sysimage)\/rpm\/(Packages(\.db)?|rpmdb\.sqlite)$/),
  unread('Python packages', /\.(dist-info\/METADATA|egg-info\/PKG-INFO)$/),
  unread('Java archives', /\.[jwe]ar$/),
];
