import { deliveryOf } from '../delivery/choose.js';
import { type Failure, ShipError } from '../failure/error.js';
import { checkImageAccess } from '../image/access.js';
import { checkWorkingTree } from '../release/working-tree.js';
import type { Task } from './context.js';
import type { Values } from './values.js';

type Outputs = Pick<Values, 'source'>;

export const preflight: Task<Record<never, never>, Outputs & { refusals: Failure[] }, Outputs> = {
  name: 'preflight',
  needs: [],
  gives: ['source'],

  async plan(_inputs, context) {
    const { project, options, steps, signal } = context;
    const has = (...names: string[]) => names.some((name) => steps.includes(name));
    const delivery = await deliveryOf(project.environment);
    const refusals: Failure[] = [];
    const refuse = (...found: (Failure | undefined)[]) =>
      void refusals.push(...found.filter((one) => one !== undefined));
    const access = { push: has('build'), sign: has('sign'), images: options.images, signal, refuse };
    const [state, tree, obstacles, target] = await Promise.all([
      context.source().then((source) => source.state()),
      checkWorkingTree(context),
      has('commit') ? context.branch().then((branch) => branch?.obstacles(context)) : [],
      has('validate', 'apply', 'rollout') ? delivery.preflight(context) : undefined,
      has('build', 'find-images') && checkImageAccess(project, context.registries, access),
    ]);
    refuse(tree.refusal, ...(tree.dirty ? [] : (obstacles ?? [])), target?.refusal);
    const source = { ...state, dirty: tree.dirty };
    const commit = `${state.commit.slice(0, 12)}${tree.dirty ? ' with uncommitted changes' : ''}`;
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
