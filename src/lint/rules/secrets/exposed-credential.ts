import { credentialsIn } from '../credentials.js';
import type { Rule } from '../rule.js';

export const exposedCredential: Rule = {
  name: 'exposed-credential',
  severity: 'warning',
  summary: 'A ConfigMap or a literal env value holds a credential',
  *check({ objects }) {
    for (const { at, name } of objects.flatMap(credentialsIn))
      yield {
        at,
        message: `${name} seems to hold a credential, which whoever may view this object can read`,
        remedy: 'Move it to a Secret, refer to that with secretKeyRef or a volume, and change it.',
      };
  },
};
