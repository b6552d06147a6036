import { isRecord } from '../../../system/data.js';
import { jsonObject } from '../../../system/json.js';
import { textReader } from './reader.js';

/** Wherever it lies: packages often carry copies of others outside `node_modules`. */
export const npm = textReader(/(^|\/)package\.json$/, (text) => {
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
