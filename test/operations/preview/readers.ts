import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { kubectl, kubectlApply, scratch } from '../../support/sandbox.js';

/** The flags of a user who may read the namespace, but for its Secrets, and nothing else. */
export async function asReader(namespace: string): Promise<string[]> {
  const metadata = { name: 'reader', namespace };
  const rbac = 'rbac.authorization.k8s.io';
  const rules = [
    { apiGroups: ['', 'apps'], resources: ['configmaps', 'services', 'deployments'], verbs: ['get', 'list'] },
  ];
  await kubectlApply([
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
    { apiVersion: `${rbac}/v1`, kind: 'Role', metadata, rules },
    {
      ...{ apiVersion: `${rbac}/v1`, kind: 'RoleBinding', metadata },
      roleRef: { apiGroup: rbac, kind: 'Role', name: 'reader' },
      subjects: [{ kind: 'ServiceAccount', ...metadata }],
    },
  ]);
  const token = await kubectl('create', 'token', 'reader', '--namespace', namespace);
  return withKubeconfig((config) => {
    for (const user of config.users) user.user = { token };
  });
}

export function withKubeconfig(edit: (config) => void): string[] {
  const config = parse(readFileSync(process.env.KUBECONFIG ?? '', 'utf8'));
  edit(config);
  const file = join(scratch(), 'kubeconfig');
  writeFileSync(file, stringify(config));
  return ['--kubeconfig', file];
}

export const NO_CLUSTER = { KUBECONFIG: 'no-such-kubeconfig' };
