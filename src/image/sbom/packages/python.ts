import { textReader } from './reader.js';

const LONGEST_NAME = 100;

export const python = textReader(/(\.dist-info\/METADATA|(\.egg-info|\/EGG-INFO)\/PKG-INFO|\.egg-info)$/, (text) => {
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
