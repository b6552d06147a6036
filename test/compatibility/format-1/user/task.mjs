// A user's task that touches all that release 0.1.0 gave it, and appends what it saw to the file in SEEN.
import { appendFileSync } from 'node:fs';

const VALUES = `source restores recorded images sboms signed edits manifests changes findings standing inventory commit
  pullRequest applied verdicts urls verified`;
const METHODS = {
  context: 'progress log warn namespace cluster source branch live past save undid',
  cluster: `now version resource get list watch tryApply tryPatch denied logs proxyGet apply create replace patch delete
    guarded close`,
  source: 'state uncommitted dirtyHash lastChange recentChanges descends commitsSince ownHead checkoutOf',
  branch: `describe obstacles checkout deployed tip history contains checkoutAt commitsBetween message proposal prepare
    publish propose withdraw revert`,
  live: 'find look',
  registries: 'repository readOnly',
  repository: `find manifest blob document hasBlob referrers checkAccess reference putBlob putDocument copyBlob
    putManifest tag`,
};
// Wording, and what differs from run to run.
const BY_TYPE = /^(message|remedy|summary|verified|dir|root|manifestPaths|pipeline|server|startedAt|time|stages|uid)$/;

const words = (text) => text.split(/\s+/);

function stable(key, value) {
  if (value?.kind && value.metadata) return `the object ${value.kind}/${value.metadata.name}`;
  if (BY_TYPE.test(key) && value !== undefined) return Array.isArray(value) ? value.map((one) => typeof one) : typeof value;
  if (typeof value !== 'string') return value;
  return value.includes('\n') ? 'text' : value.replace(/^\/.*\//, 'DIR/').replace(/[0-9a-f]{12,}/g, 'HEX');
}

const note = (seen) => appendFileSync(process.env.SEEN, `${JSON.stringify(seen, stable)}\n`);

async function clientsOf(context) {
  const [cluster, source, branch, live] = await Promise.all(
    ['cluster', 'source', 'branch', 'live'].map((name) => context[name]()),
  );
  const { registries, project } = context;
  const repository = registries.repository(project.images[0].repository);
  const clients = { context, cluster, source, branch, live, registries, repository };
  const methods = Object.entries(clients).map(([name, client]) => [
    name,
    words(METHODS[name]).filter((method) => typeof client[method] === 'function'),
  ]);
  return { ...clients, methods: Object.fromEntries(methods) };
}

async function read({ images: [image] }, context) {
  const { project, options, steps, signal } = context;
  const { cluster, source, branch, live, repository, methods } = await clientsOf(context);
  const namespace = await context.namespace();
  const settings = { apiVersion: 'v1', kind: 'ConfigMap', namespace, name: 'shop' };
  const { record, newestSource } = await context.past();
  return {
    ...{ project, options, steps, namespace, methods },
    signal: signal instanceof AbortSignal,
    cluster: { identity: { ...cluster.identity, context: undefined }, data: (await cluster.get(settings)).data },
    source: { root: source.root, state: await source.state() },
    branch: { name: await branch.describe(), history: await branch.history({ release: 'shop', environment: 'task' }, 1) },
    live: [...(await live.find([settings], context)).values()].map(({ data }) => data),
    past: { history: record.history, inventory: record.inventory, newestSource },
    image: (await repository.find(image.tag, context)).descriptor.digest === image.digest,
  };
}

export default {
  needs: ['source', 'images'],
  wants: words(VALUES).filter((name) => name !== 'source' && name !== 'images'),
  gives: [],

  async plan(inputs, context) {
    // Named twice in the pipeline: only before `verify` can it be undone, and only after it is every value there.
    if (inputs.verified) {
      note({ verified: inputs.verified });
      return { plan: null, predicted: {}, skip: 'seen' };
    }
    const { methods, ...seen } = await read(inputs, context);
    note(process.env.FAIL ? {} : { inputs, context: seen, readers: methods });
    return { plan: { ticket: 7 }, predicted: {}, summary: 'witness says would', details: 'witness says details' };
  },

  async run(plan, context) {
    const { cluster, methods } = await clientsOf(context);
    await context.save({ saved: plan });
    context.progress('witness says progress');
    context.log('witness says log');
    context.warn('witness says warning');
    if (process.env.FAIL) {
      // As the package's own ShipError is, seen from the bundled program.
      const failure = { reason: 'Witnessed', message: 'witness says no', remedy: 'Ask again.' };
      throw Object.assign(new Error(failure.message), { failure });
    }
    const metadata = { name: 'witness', namespace: await context.namespace() };
    const written = await cluster.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata });
    note({ run: { plan, written, methods, undoCause: context.undoCause ?? null } });
    return { receipt: 'r7' };
  },

  summarize: ({ receipt }, { ticket }) => `witness says ${receipt} for ${ticket}`,

  async whenFinal({ images, verified }, context) {
    note({ whenFinal: { images, verified, namespace: await context.namespace() } });
  },

  async undo(saved, context) {
    note({ undo: { saved, undoCause: context.undoCause } });
    context.undid('witness says undone');
  },
};
