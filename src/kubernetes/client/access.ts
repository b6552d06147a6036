import type { V1ResourceRule } from '@kubernetes/client-node';
import type { Call } from '../../system/logger.js';
import { memoize } from '../../system/once.js';
import { type Access, ApiError } from '../cluster.js';
import type { Requests } from './requests.js';

type Verdict = { allowed?: boolean; resourceRules?: V1ResourceRule[] | null };

/** A rule that is limited to some names does not grant the whole resource. */
export function grants(rule: V1ResourceRule, { verb, group, resource, subresource }: Access): boolean {
  const has = (list: string[] | undefined, ...wanted: string[]) => ['*', ...wanted].some((one) => list?.includes(one));
  const names = subresource ? [`${resource}/${subresource}`, `*/${subresource}`] : [resource];
  return (
    !rule.resourceNames?.length && has(rule.verbs, verb) && has(rule.apiGroups, group) && has(rule.resources, ...names)
  );
}

/** Two round trips at most. The rules may be incomplete, as under a cloud's own authorizer, so each gap is confirmed. */
export async function denied(requests: Requests, wanted: Access[], { signal }: Call): Promise<Access[]> {
  const review = async (kind: string, spec: object): Promise<Verdict> => {
    const apiVersion = 'authorization.k8s.io/v1';
    const { status } = await requests.shared<{ status?: Verdict }>({
      method: 'POST',
      path: `/apis/${apiVersion}/${kind.toLowerCase()}s`,
      body: { apiVersion, kind, spec },
      subject: { action: 'check permissions' },
      optional: kind === 'SelfSubjectRulesReview',
      signal,
    });
    return status ?? {};
  };
  const rulesIn = memoize((namespace: string) =>
    review('SelfSubjectRulesReview', { namespace }).catch((error): Verdict => {
      if (error instanceof ApiError) return {};
      throw error;
    }),
  );
  const ask = memoize(
    (resourceAttributes: object) => review('SelfSubjectAccessReview', { resourceAttributes }),
    JSON.stringify,
  );

  const allowed = await Promise.all(
    wanted.map(async (access) => {
      const { verb, group, resource, subresource, namespace } = access;
      // A namespace's rules mix in what its RoleBindings grant, so they say nothing about the cluster as a whole.
      const rules = namespace ? (await rulesIn(namespace)).resourceRules : [];
      if (rules?.some((rule) => grants(rule, access))) return true;
      return (await ask({ verb, group, resource, subresource, namespace })).allowed;
    }),
  );
  return wanted.filter((_, index) => !allowed[index]);
}
