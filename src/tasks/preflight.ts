import type { Project } from '../config/project.js';
import { deliveryOf } from '../delivery/choose.js';
import { checkImageAccess } from '../image/access.js';
import { renderAhead } from '../manifests/head-start.js';
import { checkBranch } from '../release/branches.js';
import { checkWorkingTree } from '../release/working-tree.js';
import { type Failure, ShipError } from '../system/errors.js';
import { short } from '../system/sha.js';
import type { Task } from './context.js';
import type { Promoted } from './find-release.js';
import type { Values } from './values.js';

type Outputs = Pick<Values, 'source'>;

export const preflight: Task<Partial<Promoted>, Outputs & { refusals: Failure[] }, Outputs> = {
  name: 'preflight',
  needs: [],
  wants: ['promoted'],
  gives: ['source'],

  async plan({ promoted }, context) {
    const { project, options, steps, signal } = context;
    const has = (...names: string[]) => names.some((name) => steps.includes(name));
    if (has('bump')) renderAhead(project, context).catch(() => {});
    const delivery = await deliveryOf(project.environment);
    const refusals: Failure[] = [];
    const refuse = (...found: (Failure | undefined)[]) =>
      void refusals.push(...found.filter((one) => one !== undefined));
    const access = { push: has('build'), sign: has('sign'), images: options.images, signal, refuse };
    const [state, tree, obstacles, target] = await Promise.all([
      context.source().then((source) => source.state()),
      checkWorkingTree(promoted ? { ...context, project: { ...project, images: [] } } : context),
      has('commit') ? context.branch().then((branch) => branch?.obstacles(context)) : [],
      has('validate', 'apply', 'rollout') ? delivery.preflight(context) : undefined,
      has('build', 'find-images') && checkImageAccess(project, context.registries, access),
    ]);
    const deploys = has('commit', 'apply');
    if (deploys) refuse(await checkBranch(state, promoted?.commit, context));
    refuse(tree.dirty && deploys && !delivery.direct ? undeliverable(tree.refusal) : tree.refusal);
    if (deploys && !delivery.direct) refuse(uneditable(project));
    refuse(...(tree.dirty ? [] : (obstacles ?? [])), target?.refusal);
    const source = { ...state, commit: promoted?.commit ?? state.commit, dirty: tree.dirty };
    const commit = `${short(source.commit)}${tree.dirty ? ' with uncommitted changes' : ''}`;
    return {
      plan: { source, refusals },
      predicted: { source },
      summary: [commit, target?.where].filter(Boolean).join(' to '),
      cautions: refusals.map(({ message }) => `a deploy would be refused: ${message}`),
    };
  },

  async run({ source, refusals: [refusal] }) {
    if (refusal) throw new ShipError(refusal);
    return { source };
  },
};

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
