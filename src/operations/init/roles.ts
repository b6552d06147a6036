import { BUILT_IN_KINDS, pluralOf } from '../../kubernetes/objects/built-in-kinds.js';
import { groupOf, type KubeObject, typeOf } from '../../kubernetes/objects/object.js';
import { groupBy } from '../../system/data.js';
import { someOf } from '../../system/quantities.js';
import type { Jobs, Requirements } from './requirements.js';
import { type NewFiles, template } from './template.js';

const USUAL = Object.entries({
  '': 'configmaps secrets services serviceaccounts persistentvolumeclaims',
  apps: 'deployments statefulsets daemonsets',
  batch: 'jobs cronjobs',
  autoscaling: 'horizontalpodautoscalers',
  policy: 'poddisruptionbudgets',
  'networking.k8s.io': 'ingresses networkpolicies',
  'gateway.networking.k8s.io': 'httproutes',
}).flatMap(([group, plurals]) => plurals.split(' ').map((plural) => ({ group, plural })));

function rules(kinds: typeof USUAL, verbs: string): string {
  const lines = [...groupBy(kinds, ({ group }) => group)].map(([group, own]) => {
    const resources = [...new Set(own.map(({ plural }) => plural))].join(', ');
    return `  - { apiGroups: [${group || '""'}], resources: [${resources}], verbs: [${verbs}] }`;
  });
  return lines.join('\n');
}

// To RBAC, a Namespace that exists lies in itself.
const isClusterWide = (object: KubeObject) =>
  object.kind !== 'Namespace' &&
  (object.kind.startsWith('Cluster') ||
    BUILT_IN_KINDS.some((one) => typeOf(one) === typeOf(object) && !one.namespaced));

/** An account for each job, with the usual kinds and those of `objects`. `SECRET` ends the names of CI's secrets. */
export function roleFiles(
  jobs: Jobs,
  objects: KubeObject[],
  FOLDER: string,
  SECRET: string,
): { files: NewFiles; notes: string[] } {
  const { main, production, review } = jobs;
  const namespaced = objects.filter((object) => !isClusterWide(object));
  const kinds = [...USUAL, ...namespaced.map((object) => ({ group: groupOf(object), plural: pluralOf(object.kind) }))];
  const homeOf = (needs?: Requirements) => needs?.namespaces[0] ?? 'default';
  const apply = (namespace: string, role: string) =>
    `kubectl apply --namespace ${namespace} --filename ${FOLDER}/${role}-role.yaml`;
  const account = (role: string, needs: Requirements, secret: string) => [
    apply(homeOf(needs), role),
    ...needs.namespaces
      .slice(1)
      .flatMap((namespace) => [
        apply(namespace, role),
        `kubectl create rolebinding ship-${role}-${needs.name} --namespace ${namespace} --role ship-${role} --serviceaccount ${homeOf(needs)}:ship-${role}`,
      ]),
    `sh ${FOLDER}/kubeconfig.sh ship-${role} ${homeOf(needs)} # ${secret}`,
  ];
  const deployer = (needs: Requirements) => [
    ...needs.namespaces.map((namespace) => `kubectl create namespace ${namespace}`),
    ...account('deploy', needs, `KUBECONFIG${SECRET}, for the environment ${needs.name}`),
  ];
  const origins = main.namespaces.length > 0 ? main.namespaces : [homeOf(main)];
  const values = {
    FOLDER,
    RULES: template('cluster/rules.yaml', { KINDS: rules(kinds, 'get, list, watch, create, update, patch, delete') }),
    READ_KINDS: rules(
      kinds.filter(({ plural }) => plural !== 'secrets'),
      'get, list',
    ),
    ...{ ENV: main.name, ENV_NAMESPACE: homeOf(main) },
    ...{ PRODUCTION: production?.name ?? '', PRODUCTION_NAMESPACE: homeOf(production) },
    COMMANDS: [
      ...deployer(main),
      ...account('preview', main, `KUBECONFIG_PREVIEW${SECRET}`),
      ...(production ? [...origins.map((namespace) => apply(namespace, 'promote')), '', ...deployer(production)] : []),
      ...(review
        ? [
            '',
            '# This account may change every namespace. Use a cluster that holds nothing else.',
            `kubectl apply --filename ${FOLDER}/review-role.yaml`,
            `sh ${FOLDER}/kubeconfig.sh ship-review default # KUBECONFIG_REVIEW`,
          ]
        : []),
    ],
  };
  const roles = ['deploy', 'preview', ...(production ? ['promote'] : []), ...(review ? ['review'] : [])];
  const names = [...roles.map((role) => `${role}-role.yaml`), 'kubeconfig.sh', 'README.md'];
  const beyond = [...new Set(objects.filter(isClusterWide).map(({ kind }) => kind))];
  return {
    files: Object.fromEntries(names.map((name) => [`${FOLDER}/${name}`, template(`cluster/${name}`, values)])),
    notes: [
      `${FOLDER}/README.md has the commands that make CI's accounts and kubeconfigs.`,
      ...(beyond.length > 0 ? [`The deploy role covers one namespace. For ${someOf(beyond)}, add a ClusterRole.`] : []),
      ...(objects.some(({ kind }) => kind === 'Role' || kind === 'RoleBinding')
        ? ['Kubernetes lets an account grant only rights that it has: add those of your Roles to the deploy role.']
        : []),
    ],
  };
}
