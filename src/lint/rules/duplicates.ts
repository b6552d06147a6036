import { BUILT_IN_KINDS } from '../../kubernetes/objects/built-in-kinds.js';
import { Field } from '../../kubernetes/objects/field.js';
import { keyOf, typeOf } from '../../kubernetes/objects/object.js';
import type { Manifest } from '../../manifests/manifest.js';
import type { Rule } from './rule.js';

const CLUSTER_WIDE = new Set(BUILT_IN_KINDS.filter(({ namespaced }) => !namespaced).map(typeOf));

export const duplicateObject: Rule = {
  name: 'duplicate-object',
  severity: 'error',
  summary: 'An object is defined twice',
  *check(release) {
    const seen = new Map<string, Manifest>();
    for (const manifest of release.manifests) {
      const root = Field.of(manifest.object);
      const ref = release.refOf(manifest.object);
      // Hooks of one name run at different times.
      const hook = ['helm.sh/hook', 'argocd.argoproj.io/hook'].map(
        (key) => root.at('metadata', 'annotations', key).text,
      );
      const key = `${keyOf(CLUSTER_WIDE.has(typeOf(ref)) ? { ...ref, namespace: '' } : ref)} ${hook}`;
      const first = seen.get(key);
      if (!first) {
        seen.set(key, manifest);
        continue;
      }
      const where = first.file ? `, first in ${first.file}${first.line ? `:${first.line}` : ''}` : '';
      yield { at: root, message: `is defined twice${where}`, remedy: 'Remove or rename one.' };
    }
  },
};
