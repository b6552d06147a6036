import { isDirect, type Project } from '../config/project.js';
import type { SourceRepository } from '../git/repositories.js';
import { checkImageAccess } from '../image/access.js';
import { inputsOf } from '../image/inputs.js';
import { buildKustomizationsAhead } from '../manifests/render.js';
import { checkBranch } from '../release/branches.js';
import { otherEnvironment } from '../release/environment.js';
import { checkWorkingTree, manifestInputs } from '../release/working-tree.js';
import { describeCheck } from '../rollout/checks/attempts.js';
import { findInvalidQuery } from '../rollout/checks/prometheus.js';
import { unlessAborted } from '../system/abort.js';
import { type Failure, ShipError } from '../system/errors.js';
import { short } from '../system/quantities.js';
import type { ReadContext } from './context.js';
import { commitsOnly, deliveryOf, targetIn } from './delivery.js';
import type { Promoted } from './find-release.js';
import { holdRefusal } from './hold.js';
import { type BuiltInTask, cautionsOf } from './roles.js';
import type { Values } from './values.js';

type Outputs = Pick<Values, 'source'>;

/** Checks the state of Git, and access to the registry and the cluster. */
export const preflight: BuiltInTask<Partial<Promoted>, Outputs & { refusals: Failure[] }, Outputs> = {
  name: 'preflight',
  needs: [],
  wants: ['promoted'],
  gives: ['source'],
  roles: { withoutAccess: 'offline', supplies: true },

  async plan({ promoted }, context) {
    const { project, options, access, signal, warn } = context;
    const { environment } = project;
    if (access.has('manifests')) buildKustomizationsAhead(project, context).catch(() => {});
    const refusals: Failure[] = [];
    const refuse = (...found: (Failure | undefined)[]) =>
      void refusals.push(...found.filter((one) => one !== undefined));
    const toImages = {
      push: access.has('registry-push'),
      sign: access.has('signing-key'),
      images: options.images,
      signal,
      refuse,
    };
    const built = promoted ? [] : project.images.filter(({ name }) => !options.images[name]);
    const checkTree = (repository: SourceRepository) => {
      const inputs = built.map((image) => inputsOf(project, image, repository.root));
      if (access.has('manifests')) inputs.push(manifestInputs(project, repository.root));
      return checkWorkingTree(repository, inputs, { allowDirty: options.allowDirty, warn });
    };
    const [state, tree, obstacles, target, held, invalid, taken] = await Promise.all([
      context.source().then((source) => source.state()),
      context.source().then(checkTree),
      access.has('git-push') ? context.branch().then((branch) => branch?.obstacles(context)) : [],
      deliveryOf(context).then((delivery) =>
        delivery.preflight({
          writes: access.has('cluster-write'),
          checks: access.has('checks') ? environment.verify : [],
        }),
      ),
      holdRefusal(context),
      invalidQueries(context),
      environmentRefusal(context),
      access.has('registry-read') && checkImageAccess(project, context.registries, toImages),
    ]);
    const deploys = access.has('git-push') || access.has('cluster-write');
    const fromGit = deploys && !isDirect(environment);
    refuse(taken, held);
    if (deploys) refuse(await checkBranch(state, promoted?.commit, environment, await context.source()));
    refuse(tree.dirty && fromGit ? undeliverable(tree.refusal) : tree.refusal);
    if (fromGit) refuse(uneditable(project));
    refuse(...(tree.dirty ? [] : (obstacles ?? [])), target.refusal, ...invalid);
    const source = { ...state, commit: promoted?.commit ?? state.commit, dirty: tree.dirty };
    const commit = `${short(source.commit)}${tree.dirty ? ' with uncommitted changes' : ''}`;
    return {
      plan: { source, refusals },
      predicted: { source },
      summary: [commit, target.where].filter(Boolean).join(' to '),
      cautions: cautionsOf(refusals, context),
    };
  },

  async run({ source, refusals: [refusal] }) {
    if (refusal) throw new ShipError(refusal);
    return { source };
  },
};

/** An undo runs no checks, and a preview sends nothing to an address that a branch under review names. */
async function invalidQueries(context: ReadContext): Promise<(Failure | undefined)[]> {
  const { access, intent, project, signal } = context;
  if (!access.has('checks') || commitsOnly(context) || ['rollback', 'preview'].includes(intent.action)) return [];
  const found = project.environment.verify.map(async (check) => {
    if (!('prometheus' in check)) return undefined;
    const target = await targetIn(context).catch(() => undefined);
    const place = target && { cluster: target.cluster, namespace: target.release.namespace, signal };
    const failure = place && (await findInvalidQuery(check.prometheus, place));
    return failure && { ...failure, message: `The check "${describeCheck(check)}" cannot pass: ${failure.message}` };
  });
  return Promise.all(found);
}

/** Before the build and the user's steps. It is checked again under the lock, as is whether the record can be read. */
async function environmentRefusal(context: ReadContext): Promise<Failure | undefined> {
  if (!isDirect(context.project.environment) || !context.access.has('cluster-write')) return undefined;
  const past = await unlessAborted(context.past(), context.signal).catch(() => undefined);
  return otherEnvironment(past?.record, context);
}

function undeliverable(refusal: Failure | undefined): Failure {
  return {
    reason: 'UncommittedChanges',
    message: refusal?.message ?? 'there are uncommitted changes',
    remedy: 'Commit and push them. This environment deploys from Git, so --allow-dirty does not apply.',
  };
}

function uneditable({ environment, images }: Project): Failure | undefined {
  if (environment.manifests.some(({ source }) => source !== 'command') || !images.some(({ bump }) => bump))
    return undefined;
  return {
    reason: 'CannotEdit',
    message: 'the manifests come from a command, so there is no file in which to commit the new images',
    remedy: 'Name the files, kustomization or chart that the controller reads, or use delivery: apply.',
  };
}
