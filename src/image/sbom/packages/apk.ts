import { type Package, records, textReader } from './reader.js';

export const apk = textReader(/^(usr\/)?lib\/apk\/db\/installed$/, (text) => ({
  packages: records(text).flatMap((fields): Package[] => {
    const [name, version, architecture, license, upstream] = ['P', 'V', 'A', 'L', 'o'].map((key) => fields.get(key));
    return name && version
      ? [{ type: 'apk', name, version, architecture, upstream, licenses: license ? [license] : [] }]
      : [];
  }),
}));
