import { Field } from '../../kubernetes/objects/field.js';
import { typeOf } from '../../kubernetes/objects/object.js';
import { allowsReplacing } from '../../kubernetes/objects/ownership-labels.js';
import { isEncrypted } from '../../manifests/sops.js';
import { groupBy } from '../../system/data.js';
import { someOf } from '../../system/quantities.js';
import { credentialsIn } from './credentials.js';
import type { Release, Rule } from './rule.js';

const plainSecret: Rule = {
  /** Those that SOPS has encrypted pass. A note for a chart's template, or a generator without `literals`. */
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

const exposedCredential: Rule = {
  /**
   * It goes by a name that ends in `password`, `secret`, `token`, `apiKey` or the like, and by form: a login in a URL,
   * a private key, a chat webhook, the tokens of AWS, GitHub, GitLab, Slack and Stripe. It misses any other.
   */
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

const immutableChange: Rule = {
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

export const SECRET_RULES = [plainSecret, exposedCredential, immutableChange];
