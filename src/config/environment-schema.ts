import * as z from 'zod';
import { isJsonPath } from '../system/json-path.js';
import { canarySchema, checkSchema } from './check-schema.js';
import type { HealthTest, ManifestSource } from './project.js';
import {
  address,
  command,
  dnsName,
  duration,
  exactlyOneOf,
  flag,
  map,
  oneOf,
  oneOrMore,
  scalar,
  timeLimit,
  wholeNumber,
  word,
} from './shapes.js';
import { notifySchema, onlyWhereDirect, secretsSchema, variablesSchema } from './supplied-schema.js';

const manifestSource = z.union([
  word.transform((path): ManifestSource => ({ source: 'path', path })),
  map({
    chart: z.union([word, map({ repository: word, name: word, version: word.optional() })]).optional(),
    values: oneOrMore(z.union([word, map({ command })])).default([]),
    set: z.record(z.string(), scalar).default({}),
    kubeVersion: word.optional(),
    apiVersions: oneOrMore(word).optional(),
    command: command.optional(),
    kustomize: word.optional(),
    loadRestrictor: oneOf('rootOnly', 'none').optional(),
    enableHelm: flag.optional(),
  })
    .check(exactlyOneOf('chart', 'command', 'kustomize'))
    .transform(
      ({ chart, values, set, kubeVersion, apiVersions, command = [], kustomize, ...settings }): ManifestSource => {
        if (chart) return { source: 'chart', chart, values, set, kubeVersion, apiVersions };
        return kustomize ? { source: 'path', path: kustomize, ...settings } : { source: 'command', command };
      },
    ),
]);

const gitSettings = map({
  push: flag.default(true),
  repository: word.optional(),
  branch: word.optional(),
  pullRequest: flag.default(false),
  forge: oneOf('github', 'gitlab', 'gitea').optional(),
  api: address.optional(),
});

const jsonPath = word.refine(
  isJsonPath,
  'Write a path as for kubectl, such as status.phase or status.conditions[?(@.type=="Ready")].reason.',
);

const healthTest = map({
  condition: word.optional(),
  status: word.optional(),
  reason: word.optional(),
  path: jsonPath.optional(),
  equals: scalar.optional(),
})
  .check(exactlyOneOf('condition', 'path'))
  .refine(({ path, equals }) => (path === undefined) === (equals === undefined), 'Give path and equals together.')
  .refine(
    ({ condition, status, reason }) => condition || !(status ?? reason),
    'Give status and reason with a condition.',
  )
  .transform(
    ({ condition, path = '', equals = '', ...more }): HealthTest =>
      condition ? { condition, ...more } : { path, equals },
  );

const INSTEAD_OF_CANARY: Record<string, string | undefined> = {
  argocd: 'Argo CD applies from Git, so ship runs no canary. Use a Rollout of Argo Rollouts: ship reads its verdict.',
  flux: "Flux applies from Git, so ship runs no canary. Use Flagger's Canary: ship reads its verdict.",
  none: 'With delivery: none ship only commits, so it runs no canary. Use Argo Rollouts or Flagger.',
};

export const environmentSchema = map({
  default: flag.optional(),
  release: dnsName.optional(),
  context: word.optional(),
  clusters: oneOrMore(oneOrMore(word))
    .refine((waves) => waves.length > 0 && waves.every((wave) => wave.length > 0), 'Name a context in each wave.')
    .optional(),
  onFailure: oneOf('undo', 'stop').optional(),
  namespace: dnsName.optional(),
  manifests: oneOrMore(manifestSource).refine((sources) => sources.length > 0, 'Name a file or folder.'),
  delivery: oneOf('apply', 'helm', 'argocd', 'flux', 'none').default('apply'),
  application: word.optional(),
  argocd: address.optional(),
  targetContext: word.optional(),
  pipeline: word.default('default'),
  deadline: timeLimit.prefault('5m'),
  soak: duration.prefault('10s'),
  restarts: wholeNumber(1, 100).default(2),
  git: gitSettings.optional(),
  confirm: flag.default(false),
  branches: oneOrMore(word).default([]),
  requireSignature: word.optional(),
  health: z.array(map({ kind: word, ready: healthTest, failed: healthTest.optional() })).default([]),
  unchecked: oneOf('allow', 'fail').optional(),
  verify: z.array(checkSchema).default([]),
  canary: canarySchema.optional(),
  variables: variablesSchema.optional(),
  secrets: secretsSchema.optional(),
  notify: notifySchema.optional(),
})
  .check(onlyWhereDirect)
  .refine(({ argocd, delivery }) => !argocd || delivery === 'argocd', {
    error: 'This is for delivery: argocd.',
    path: ['argocd'],
  })
  .superRefine(({ canary, delivery }, context) => {
    const message = canary && INSTEAD_OF_CANARY[delivery];
    if (message) context.addIssue({ code: 'custom', message, path: ['canary'] });
  })
  .refine(({ targetContext, delivery }) => !targetContext || delivery === 'argocd' || delivery === 'flux', {
    error: 'This is for delivery: argocd or flux. Use context.',
    path: ['targetContext'],
  })
  .transform(({ default: _default, deadline, soak, git, ...rest }) => ({
    ...rest,
    deadlineMs: deadline,
    soakMs: soak,
    git: git ?? (rest.delivery === 'apply' || rest.delivery === 'helm' ? undefined : gitSettings.parse({})),
  }));
