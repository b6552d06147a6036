import { Field } from '../../../kubernetes/objects/field.js';
import { allowsReplacing } from '../../../kubernetes/objects/ownership-labels.js';
import { someOf } from '../../../system/quantities.js';
import type { Release } from '../release.js';
import type { Rule } from '../rule.js';

export const immutableChange: Rule = {
  name: 'immutable-change',
  severity: 'error',
  summary: 'An immutable ConfigMap or Secret differs from the one in the cluster',
  refusedByServer: true,
  asks: (release) => immutables(release).map(({ object }) => release.refOf(object)),
  *check(release) {
    for (const wanted of immutables(release)) {
      const found = release.answers.get(release.refOf(wanted.object));
      if (found?.immutable !== true) continue;
      const live = Field.of(found);
      const changed = ['data', 'binaryData'].flatMap((map) =>
        [...wanted.at(map).members, ...live.at(map).members].filter(
          ({ key }) => wanted.at(map, key).text !== live.at(map, key).text,
        ),
      );
      if (changed.length === 0) continue;
      yield {
        at: changed.find(({ object }) => object === wanted.object) ?? wanted.at('immutable'),
        message: `is immutable, and this release changes ${someOf([...new Set(changed.map(({ key }) => String(key)))])}`,
        remedy: 'Give the new content a new name, and point the pods at that.',
      };
    }
  },
};

/** Without those that are deleted and made anew. */
function immutables(release: Release): Field[] {
  const isReplaced = (root: Field) =>
    root.at('metadata', 'annotations', 'helm.sh/hook').text || allowsReplacing(root.object);
  return release.all('ConfigMap', 'Secret').filter((root) => root.at('immutable').value === true && !isReplaced(root));
}
