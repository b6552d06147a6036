import { Field } from '../../../kubernetes/objects/field.js';
import { nameOf } from '../../../kubernetes/objects/object.js';
import { isRecord } from '../../../system/data.js';
import { nearest } from '../../../system/nearest.js';
import type { Rule } from '../rule.js';
import { referencesOf } from './references.js';
import { promisedBy } from './suppliers.js';

const MAPS = ['data', 'binaryData', 'stringData'];
const MOST_TO_COMPARE = 100;

export const missingKey: Rule = {
  name: 'missing-key',
  severity: 'error',
  summary: 'A pod needs a key that its ConfigMap or Secret lacks',
  asks: (release) =>
    referencesOf(release).flatMap(({ ref, keys }) => (keys.length > 0 && !release.own(ref) ? ref : [])),
  *check(release) {
    let isPromised: ReturnType<typeof promisedBy> | undefined;
    const listed = new Map<unknown, string[]>();
    for (const { ref, keys, blocks } of referencesOf(release)) {
      const found = keys.length > 0 && release.find(ref);
      if (!found) continue;
      const holder = Field.of(found);
      for (const at of keys) {
        const key = at.text ?? '';
        if (MAPS.some((map) => holder.at(map, key).value !== undefined)) continue;
        isPromised ??= promisedBy(release);
        if (isPromised(ref) || holder.at('type').text === 'kubernetes.io/service-account-token') continue;
        const has = listed.get(found) ?? MAPS.flatMap((map) => (isRecord(found[map]) ? Object.keys(found[map]) : []));
        listed.set(found, has);
        const meant = has.length <= MOST_TO_COMPARE && nearest(key, has);
        // An empty one is there for a controller to fill; and whoever keeps the cluster's Secret may yet add the key.
        const isSettled = release.own(ref)
          ? has.length > 0
          : ref.kind === 'ConfigMap' && !release.circumstances.othersMaySupply;
        yield {
          at,
          message: `needs the key ${key}, which ${release.own(ref) ? '' : "the cluster's "}${nameOf(ref)} lacks`,
          remedy: meant ? `Did you mean "${meant}"?` : 'Add the key, or mark the reference optional.',
          severity: !(blocks && isSettled) ? 'warning' : undefined,
        };
      }
    }
  },
};
