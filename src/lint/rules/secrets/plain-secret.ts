import { Field } from '../../../kubernetes/objects/field.js';
import { typeOf } from '../../../kubernetes/objects/object.js';
import { isEncrypted } from '../../../manifests/sops.js';
import { groupBy } from '../../../system/data.js';
import type { Rule } from '../rule.js';

export const plainSecret: Rule = {
  name: 'plain-secret',
  severity: 'warning',
  summary: "A Secret's values are written in the manifests",
  *check({ manifests, textOf }) {
    const secrets = manifests.filter(({ object }) => typeOf(object) === 'Secret');
    for (const [file, group] of groupBy(secrets, (secret) => secret.file)) {
      // What a command prints is in no file: it may have been decrypted on the way.
      if (!file || isEncrypted(textOf(file))) continue;
      // A chart's template or a generator may get its values from outside Git.
      const isGenerated = /\bsecretGenerator\b/.test(textOf(file)) && !/\bliterals\b/.test(textOf(file));
      const isDoubtful = isGenerated || /(^|\/)templates\//.test(file);
      for (const at of group.map(({ object }) => Field.of(object).at('data'))) {
        if (!at.members.some(({ text }) => text)) continue;
        yield {
          at,
          message: `${isDoubtful ? 'may have' : 'has'} its values in a file that all who read the repository can see; base64 hides nothing`,
          remedy: 'Use SOPS, a SealedSecret or an ExternalSecret, and change any value that has been committed.',
          severity: isDoubtful ? 'note' : undefined,
        };
      }
    }
  },
};
