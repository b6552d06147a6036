import { isRecord, jsonObject } from '../../../system/data.js';
import { go } from './go.js';
import { type Package, type PackageReader, records, textReader } from './reader.js';

/** Wherever it lies: packages often carry copies of others outside `node_modules`. */
const npm = textReader(/(^|\/)package\.json$/, (text) => {
  const manifest = jsonObject(text);
  if (!manifest) return { unread: 'a package.json that is not JSON' };
  const { name: fullName, version } = manifest;
  const [, namespace, name] = /^(?:(@[^/]+)\/)?(.+)$/.exec(typeof fullName === 'string' ? fullName : '') ?? [];
  if (!name || typeof version !== 'string' || !version) return {};
  // Old packages give an object, or a list to choose from.
  const licenses = [manifest.license ?? manifest.licenses].flat().map((item) => (isRecord(item) ? item.type : item));
  const license = licenses.filter((item) => typeof item === 'string').join(' OR ');
  return { packages: [{ type: 'npm', namespace, name, version, licenses: license ? [license] : [] }] };
});

/** Distroless images keep one file a package in `status.d`, without a `Status`. */
const dpkg = textReader(/^var\/lib\/dpkg\/status(\.d\/(?!.*\.md5sums$)[^/]+)?$/, (text) => ({
  packages: records(text).flatMap((fields): Package[] => {
    const [name, version] = [fields.get('Package'), fields.get('Version')];
    const removed = / (not-installed|config-files)$/.test(fields.get('Status') ?? '');
    if (!name || !version || removed) return [];
    const upstream = fields.get('Source')?.replace(/ *\((.*)\)/, '@$1');
    return [{ type: 'deb', name, version, architecture: fields.get('Architecture'), upstream }];
  }),
}));

const apk = textReader(/^(usr\/)?lib\/apk\/db\/installed$/, (text) => ({
  packages: records(text).flatMap((fields): Package[] => {
    const [name, version, architecture, license, upstream] = ['P', 'V', 'A', 'L', 'o'].map((key) => fields.get(key));
    return name && version
      ? [{ type: 'apk', name, version, architecture, upstream, licenses: license ? [license] : [] }]
      : [];
  }),
}));

const LONGEST_NAME = 100;

const python = textReader(/(\.dist-info\/METADATA|(\.egg-info|\/EGG-INFO)\/PKG-INFO|\.egg-info)$/, (text) => {
  const [headers = ''] = text.split('\n\n', 1);
  const values = (key: string) =>
    [...headers.matchAll(new RegExp(`^${key}:(.*(?:\\n[ \\t].*)*)`, 'gim'))].map(([, value = '']) => value.trim());
  const [[name], [version]] = [values('Name'), values('Version')];
  if (!name || !version) return { unread: 'Python metadata without a name or version' };
  // `License` often holds the whole text.
  const named = values('License').filter((value) => value.length <= LONGEST_NAME && !/^(UNKNOWN)?$|\n/.test(value));
  const classified = values('Classifier').flatMap((value) => /^License :: (?:.* :: )?(.+)/.exec(value)?.[1] ?? []);
  const licenses = [values('License-Expression'), named, classified].find((found) => found.length > 0);
  return { packages: [{ type: 'pypi', name, version, licenses }] };
});

/** Where a link may stand for a package's copyright file. */
export const COPYRIGHT_PLACE = /^usr\/share\/doc\/[^/]+(\/copyright)?$/;

/** A Debian package's licences: those that the machine-readable form names, or else the common texts it refers to. */
const copyright = textReader(/^usr\/share\/doc\/[^/]+\/copyright$/, (text) => {
  const fields = /^Format(-Specification)?:/im.test(text) ? [...text.matchAll(/^License:[ \t]*(\S.*)/gim)] : [];
  const named = fields.flatMap(([, line = '']) => line.trim().split(/,? (?:and|or|and\/or) |, /i));
  const referred = [...text.matchAll(/\/usr\/share\/common-licenses\/([\w.-]*\w)/g)].map(([, name = '']) => name);
  return { licenses: [...new Set((named.length > 0 ? named : referred).filter(Boolean).map(spdxName))].sort() };
});

/** Debian's short names are mostly SPDX's, but for these. */
function spdxName(name: string): string {
  const [, family, major, minor = '0', later] = /^([AL]?GPL|GFDL)-(\d)(?:\.(\d))?(\+)?$/.exec(name) ?? [];
  if (family) return `${family}-${major}.${minor}-${later ? 'or-later' : 'only'}`;
  return name === 'Expat' ? 'MIT' : name.replace(/^BSD-(\d)-clause$/i, 'BSD-$1-Clause').replace(/^Apache-2$/, '$&.0');
}

const osRelease = textReader(/^(etc|usr\/lib)\/os-release$/, (text) => {
  const field = (name: string) => new RegExp(`^${name}=["']?([^"'\\s]+)`, 'm').exec(text)?.[1];
  const id = field('ID');
  return id ? { distribution: { id, version: field('VERSION_ID') } } : {};
});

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
