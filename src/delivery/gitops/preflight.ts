import type { Check, GitConfig } from '../../config/project.js';
import { hasStatus } from '../../kubernetes/cluster.js';
import { groupOf, nameOf } from '../../kubernetes/objects/object.js';
import { accessToCheck, asksService } from '../../rollout/checks/checks.js';
import type { Failure } from '../../system/errors.js';
import { accessFailure } from '../access.js';
import type { Application } from './application.js';
import type { GitOpsTarget } from './target.js';

/** `--namespace`, and the branch that is checked out. */
type Asked = { namespace?: string; branch?: string };

/** Names the application, and finds what would keep a commit from getting through it. */
export async function checkApplication(checks: Check[], asked: Asked, target: GitOpsTarget) {
  const { app, cluster, namespace, warn } = target;
  const { environment } = target.project;
  const name = nameOf(app.ref);
  if (app.manual) warn(`${name} is synced by hand, so ship will ask ${app.controller} for the sync, without pruning`);
  if (environment.namespace && app.namespace && environment.namespace !== app.namespace)
    warn(`${name} deploys to the namespace ${app.namespace}, so ${environment.namespace} is not used`);

  const { namespace: home, name: own } = app.ref;
  const needed = app.elsewhere ? [] : await accessToCheck(checks, namespace, cluster, target);
  const denied = needed.length > 0 ? await cluster.denied(needed, target) : [];
  // Tried, not asked about: a Role may grant it for this one name.
  if (
    app.manual &&
    (await cluster.tryPatch(app.ref, [], target).then(
      () => false,
      (error) => hasStatus(error, 403),
    ))
  )
    denied.push({ verb: 'patch', group: groupOf(app.ref), resource: 'applications', namespace: home });
  const refusal =
    app.obstacle ??
    misdirection(app, environment.git, asked) ??
    (app.elsewhere && checks.some(asksService) ? uncheckable(name) : undefined) ??
    (denied.length > 0 ? accessFailure(denied, cluster.identity.context) : undefined);
  const how = app.manual ? ', synced by hand' : '';
  const where = `${app.controller} ${app.ref.kind} ${home}/${own}${how} (context ${cluster.identity.context}), namespace ${namespace}`;
  return { where, refusal };
}

function misdirection(
  app: Application,
  git: GitConfig | undefined,
  { namespace: asked, branch: current }: Asked,
): Failure | undefined {
  const name = nameOf(app.ref);
  // Whoever asks for the namespace "test" must not reach production.
  if (asked && app.namespace && asked !== app.namespace)
    return {
      reason: 'OtherNamespace',
      message: `${name} deploys to the namespace ${app.namespace}, not to ${asked}`,
      remedy: 'Leave out --namespace: the controller decides where the release goes.',
    };
  if (!git?.push)
    return {
      reason: 'NotPushed',
      message: `git.push is false, so ${app.controller} would never see the commit`,
      remedy: 'Remove it, or use delivery: none.',
    };
  const branch = git.branch ?? (git.repository ? undefined : current);
  const matches = (ref: string) => [branch, `refs/heads/${branch}`, 'HEAD'].includes(ref);
  if (!branch || app.follows.length === 0 || app.follows.some(matches)) return undefined;
  return {
    reason: 'OtherBranch',
    message: `${name} follows ${app.follows.join(', ')}, but ship would commit to ${branch}`,
    remedy: 'Deploy from the branch that it follows, or name that one in git.branch.',
  };
}

function uncheckable(name: string): Failure {
  return {
    reason: 'OutOfReach',
    message: `${name} deploys to another cluster, where a check of a Service cannot reach`,
    remedy: 'Give the check a url in place of a service.',
  };
}
