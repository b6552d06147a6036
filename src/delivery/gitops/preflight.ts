import type { Check } from '../../config/project.js';
import { hasStatus } from '../../kubernetes/cluster.js';
import { groupOf, nameOf } from '../../kubernetes/objects/object.js';
import { accessToCheck, asksService } from '../../rollout/checks/checks.js';
import type { Failure } from '../../system/errors.js';
import { accessFailure } from '../access.js';
import { findSources } from './sources.js';
import type { GitOpsTarget } from './target.js';

/** `--namespace`, and the branch that is checked out. */

/** Names the application, and finds what would keep a commit from getting through it. */
export async function checkApplication(checks: Check[], askedNamespace: string | undefined, target: GitOpsTarget) {
  const { app, cluster, controller, namespace, warn } = target;
  const { environment } = target.project;
  const name = nameOf(app.ref);
  for (const warning of app.warnings) warn(`${name} ${warning}`);
  if (app.manual) warn(`${name} is synced by hand, so ship will ask ${app.controller} for the sync, without pruning`);
  if (environment.namespace && app.namespace && environment.namespace !== app.namespace)
    warn(`${name} deploys to the namespace ${app.namespace}, so ${environment.namespace} is not used`);

  const { namespace: home, name: own } = app.ref;
  const needed = app.elsewhere ? [] : await accessToCheck(checks, namespace, cluster, target);
  const denied = needed.length > 0 ? await cluster.denied(needed, target) : [];
  // Tried, not asked about: a Role may grant it for this one name.
  if (
    app.manual &&
    (await controller.tryPatch(app.ref, [], target).then(
      () => false,
      (error) => hasStatus(error, 403),
    ))
  )
    denied.push({ verb: 'patch', group: groupOf(app.ref), resource: 'applications', namespace: home });
  const refusal =
    app.obstacle ??
    (await misdirection(askedNamespace, target)) ??
    (app.elsewhere && checks.some(asksService) ? uncheckable(name) : undefined) ??
    (denied.length > 0 ? accessFailure(denied, cluster.identity.context) : undefined);
  const how = app.manual ? ', synced by hand' : '';
  const where = `${app.controller} ${app.ref.kind} ${home}/${own}${how} (${environment.argocd ? 'at' : 'context'} ${controller.identity.context}), namespace ${namespace}`;
  return { where, refusal };
}

async function misdirection(asked: string | undefined, target: GitOpsTarget): Promise<Failure | undefined> {
  const { app, branch } = target;
  const { git } = target.project.environment;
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
  const location = await branch.location(target);
  if (!location) return undefined;
  const found = await findSources(app, location);
  if (!Array.isArray(found)) return found;
  // The merge of a pull request is not ship's commit.
  if (!app.verifier || location.signs || git.pullRequest) return undefined;
  return {
    reason: 'UnsignedCommit',
    object: app.verifier,
    message: `${app.verifier} takes only signed commits, and Git is not set up to sign here`,
    remedy: 'Set commit.gpgSign and user.signingKey for this job, with a key that it trusts.',
  };
}

function uncheckable(name: string): Failure {
  return {
    reason: 'OutOfReach',
    message: `${name} deploys to another cluster, where a check of a Service cannot reach`,
    remedy: 'Give the check a url in place of a service, or name that cluster as targetContext.',
  };
}
