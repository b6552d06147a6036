import { type Package, records, textReader } from './reader.js';

/** Distroless images keep one file a package in `status.d`, without a `Status`. */
export const dpkg = textReader(/^var\/lib\/dpkg\/status(\.d\/(?!.*\.md5sums$)[^/]+)?$/, (text) => ({
  packages: records(text).flatMap((fields): Package[] => {
    const [name, version] = [fields.get('Package'), fields.get('Version')];
    const removed = / (not-installed|config-files)$/.test(fields.get('Status') ?? '');
    if (!name || !version || removed) return [];
    const upstream = fields.get('Source')?.replace(/ *\((.*)\)/, '@$1');
    return [{ type: 'deb', name, version, architecture: fields.get('Architecture'), upstream }];
  }),
}));
