import { isRecord } from '../../../objects/object.js';
import { jsonObject } from '../../registry/formats.js';
import { textReader } from './reader.js';

/** An installed package's own file, or an application's. Deeper ones in `node_modules` are fixtures and entry points. */
const MANIFEST = /(^|\/)node_modules\/(@[^/]+\/)?[^/]+\/package\.json$|^(?!(.*\/)?node_modules\/)(.*\/)?package\.json$/;

export const npm = textReader(MANIFEST, (text) => {
  const manifest = jsonObject(text);
  if (!manifest) return { unread: 'a package.json that is not JSON' };
  const { name: fullName, version } = manifest;
  const [, namespace, name] = /^(?:(@[^/]+)\/)?(.+)$/.exec(typeof fullName === 'string' ? fullName : '') ?? [];
  if (!name || typeof version !== 'string' || !version) return {};
  // Old packages give an object, or a list to choose from.
  const licenses = [manifest.license ?? manifest.licenses].flat().map((item) => (isRecord(item) ? item.type : item));
  const license = licenses.filter((item) => typeof item === 'string').join(' OR ') || undefined;
  return { packages: [{ type: 'npm', namespace, name, version, license }] };
});
