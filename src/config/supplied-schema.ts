import * as z from 'zod';
import { addSecret } from '../system/redact.js';
import type { Environment, SecretValue } from './project.js';
import { command, exactlyOneOf, map, oneOf, oneOrMore, scalar, text, word } from './shapes.js';
import { hasVariable } from './variables.js';

// An environment's keys for what comes from outside Git, or goes there.

/** A map whose keys match `pattern`. */
function keyed<Value extends z.ZodType>(pattern: RegExp, remedy: string, value: Value) {
  return z.record(z.string().regex(pattern), value, {
    error: (issue) => (issue.code === 'invalid_key' ? remedy : undefined),
  });
}

const VARIABLE_NAME = /^[A-Za-z_]\w*$/;

export const variablesSchema = keyed(VARIABLE_NAME, 'Use letters, digits and underscores in its name.', scalar);

const secretValue = map({
  env: z.string().regex(VARIABLE_NAME, "Write the variable's name alone, as in { env: API_KEY }.").optional(),
  file: word.optional(),
  run: command.optional(),
})
  .check(exactlyOneOf('env', 'file', 'run'))
  .transform(({ env, file, run = [] }): SecretValue => (env ? { env } : file ? { file } : { run }));

export const secretsSchema = keyed(
  /^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/,
  'Name the Secret with lower-case letters, digits, dots and hyphens.',
  keyed(/^[\w.-]{1,253}$/, 'Use letters, digits, dots, hyphens and underscores in a key.', secretValue),
);

const CHANGED = ['deployed', 'committed', 'restarted', 'destroyed', 'failed', 'undone', 'stuck'] as const;

export const notifySchema = oneOrMore(
  map({
    // One that is empty or wrong is a warning when it is due, and holds up no deploy.
    url: text.transform(concealed),
    format: oneOf('json', 'slack').default('json'),
    on: oneOrMore(oneOf(...CHANGED, 'unchanged', 'superseded', 'done')).default([...CHANGED]),
  }),
);

function concealed(url: string): string {
  if (!hasVariable(url)) addSecret(url);
  return url;
}

const WAYS = {
  variables: {
    flux: "the Kustomization's postBuild.substitute, or the HelmRelease's values",
    argocd: "a kustomize overlay, or the Application's Helm parameters",
    none: 'a kustomize overlay or a values file for each environment',
  },
  secrets: {
    flux: "SOPS with the Kustomization's decryption, a SealedSecret or an ExternalSecret",
    argocd: 'a SealedSecret or an ExternalSecret',
    none: 'SOPS, a SealedSecret or an ExternalSecret',
  },
  manifests: {
    flux: "a values file, or the HelmRelease's valuesFrom",
    argocd: "a values file, or the Application's valuesObject",
    none: 'a values file',
  },
};

/** A controller renders from Git, and would never see these. */
export const onlyWhereDirect = z.superRefine<Pick<Environment, 'delivery' | keyof typeof WAYS>>((given, context) => {
  const { delivery, variables = {}, secrets = {}, manifests } = given;
  if (delivery !== 'argocd' && delivery !== 'flux' && delivery !== 'none') return;
  const refuse = (key: keyof typeof WAYS, what: string) =>
    context.addIssue({
      code: 'custom',
      path: [key],
      message: `With delivery: ${delivery} the objects are rendered from Git, without ${what}. Use ${WAYS[key][delivery]}.`,
    });
  if (Object.keys(variables).length > 0) refuse('variables', "ship's variables");
  if (Object.keys(secrets).length > 0) refuse('secrets', "ship's secrets");
  if (manifests.some((source) => source.source === 'chart' && source.values.some((one) => typeof one !== 'string')))
    refuse('manifests', 'the values of a command');
});
