import { Field } from '../../objects/field.js';
import { typeOf } from '../../objects/object.js';
import type { Rule } from '../rule.js';

export const plainSecret: Rule = {
  name: 'plain-secret',
  severity: 'warning',
  summary: "A Secret's values are written in the manifests",
  *check({ manifests }) {
    for (const { object, file } of manifests) {
      // What a command prints is in no file: it may have been decrypted on the way.
      if (typeOf(object) !== 'Secret' || !file) continue;
      const at = Field.of(object).at('data');
      if (!at.members.some(({ text }) => text)) continue;
      yield {
        at,
        message: 'has its values in a file, where whoever reads the repository has them: base64 hides nothing',
        remedy: 'Use a SealedSecret, an ExternalSecret or SOPS, and change any value that has been committed.',
        // A chart's template may get them from the environment.
        ...(/(^|\/)templates\//.test(file) && { severity: 'note' as const }),
      };
    }
  },
};
