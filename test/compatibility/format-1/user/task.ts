// A user's task in TypeScript, written against every export of release 0.1.0. It is compiled, and never run.
import {
  type Cluster,
  type ClusterReader,
  type Context,
  type Environment,
  type Failure,
  type Image,
  type Json,
  type KubeObject,
  type Planned,
  type Project,
  type ReadContext,
  type Result,
  ShipError,
  type Task,
  type Values,
} from 'ship-deploy';

type Ref = { apiVersion: string; kind: string; namespace?: string; name: string };
type Severity = 'error' | 'warning' | 'note';
type Finding = { rule: string; severity: Severity; object: string; message: string; remedy?: string; line?: number };
type Action = 'create' | 'update' | 'delete';
type Manifest = { object: KubeObject; file?: string; line?: number };

/** Indexed by name, since a type that has lost an optional field would still fit one that has it. */
type Fields<From, Wanted> = { [Name in keyof Required<Wanted>]: Name extends keyof From ? From[Name] : symbol };
declare function reads<Wanted>(): <From>(value: From & (Fields<From, Wanted> extends Wanted ? unknown : never)) => void;

export function inspect(values: Values, project: Project, environment: Environment, result: Result) {
  reads<{
    source: { head: string; commit: string; branch?: string; url?: string; dirty: boolean };
    restores: number;
    recorded: Manifest[];
    images: Image[];
    sboms: Record<string, { digest?: string; packages?: number }>;
    signed: string[];
    edits: { dir: string; tip?: string; files: { path: string; before: string | null; after: string }[] };
    manifests: Manifest[];
    changes: (Ref & { action: Action; object?: KubeObject; before?: KubeObject; after?: KubeObject })[];
    findings: Finding[];
    standing: Ref[];
    inventory: Ref[];
    commit: string | null;
    pullRequest: string | null;
    applied: Ref[];
    verdicts: { object: string; namespace?: string; health: string; summary: string }[];
    urls: string[];
    verified: string[];
  }>()(values);
  reads<{
    name: string;
    file: string;
    dir: string;
    images: { name: string; repository: string; tag: string; aliases: string[]; build: { builder: string } }[];
    sbom: false | { scanner: string; format: string };
    sign?: { key: string } | { keyless: { identity: string; issuer: string } };
    lint: Record<string, Severity | 'off'>;
    insecureRegistries: string[];
    environment: Environment;
    manifestPaths: string[];
  }>()(project);
  reads<{
    name: string;
    release: string;
    context?: string;
    namespace?: string;
    manifests: { source: string }[];
    delivery: string;
    application?: string;
    pipeline: string;
    deadlineMs: number;
    soakMs: number;
    restarts: number;
    git?: { push: boolean; pullRequest: boolean; branch?: string };
    confirm: boolean;
    branches: string[];
    requireSignature?: string;
    health: { kind: string }[];
    verify: { timeoutMs: number; retries: number }[];
  }>()(environment);
  reads<{
    outcome: string;
    environment?: string;
    release?: number;
    source?: string;
    commit?: string;
    pullRequest?: string;
    images: Image[];
    steps: { name: string; status: string; ms: number; summary?: string; details?: string }[];
    urls: string[];
    changes: { action: Action; kind: string; namespace?: string; name: string }[];
    findings: Finding[];
    warnings?: string[];
    failure?: Failure;
    undo?: { done: string[]; left: Failure[]; stillInGit?: { sha: string; subject: string }[] };
    preview?: { release: string; namespace: string; diffs: { diff: string }[]; unchecked: string[] };
  }>()(result);
}

export const outcomes: Result['outcome'][] = [
  ...(['deployed', 'unchanged', 'planned', 'committed', 'superseded', 'done', 'failed', 'undone', 'stuck'] as const),
];
const image: Image = { name: 'shop', repository: 'registry.test/shop', tag: '1', digest: 'sha256:0' };
const object: KubeObject = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a', labels: {} }, data: {} };
const ref = { apiVersion: 'v1', kind: 'ConfigMap', namespace: 'shop', name: 'a' };
const failure: Failure = {
  ...{ reason: 'Refused', message: 'no' },
  step: 'announce',
  stage: 'ready',
  object: 'Pod/a',
  remedy: 'Ask.',
  logs: ['no'],
  file: 'a.yaml',
  line: 1,
};

async function look(cluster: ClusterReader, signal: AbortSignal) {
  cluster.identity satisfies { context: string; server: string; namespace: string };
  cluster.now() satisfies number;
  (await cluster.version({ signal })) satisfies string;
  (await cluster.resource(ref)) satisfies object | undefined;
  (await cluster.get(ref, { signal })) satisfies KubeObject | undefined;
  (await cluster.list({ apiVersion: 'v1', kind: 'Pod', labelSelector: 'a=b' })) satisfies KubeObject[];
  await cluster.watch(ref, { reset: (all) => all.length, change: (_type, one) => one.metadata.uid }, signal);
  [await cluster.tryApply(object), await cluster.tryPatch(ref, [])] satisfies KubeObject[];
  (await cluster.denied([{ verb: 'get', group: '', resource: 'pods' }])) satisfies { verb: string }[];
  (await cluster.logs({ namespace: 'shop', name: 'a', container: 'a', lines: 1 })) satisfies string;
  const answer = await cluster.proxyGet({ kind: 'Service', namespace: 'shop', name: 'a', port: 80, path: '/' });
  answer satisfies { status: number; body: string };
}

async function write(cluster: Cluster) {
  (await cluster.apply(object, { force: false, manager: 'mine' })) satisfies KubeObject;
  [await cluster.create(object), await cluster.replace(object), await cluster.patch(ref, {})] satisfies KubeObject[];
  (await cluster.delete(ref, { uid: 'a', propagation: 'Orphan' })) satisfies boolean;
  cluster.guarded(async () => {}).close();
}

type Inputs = Pick<Values, 'source'> & Partial<Pick<Values, 'images'>>;
type Plan = { commit: string };
type Outputs = { ticket: number };

export default {
  name: 'announce',
  needs: ['source'],
  wants: ['images'],
  gives: ['ticket'],

  async plan({ source, images = [image] }, context: ReadContext): Promise<Planned<Plan, Outputs>> {
    context.project satisfies Project;
    context.options satisfies { retry: boolean; allowDirty: boolean; adopt: boolean; images: Record<string, string> };
    context.steps satisfies readonly string[];
    context.progress(await context.namespace());
    await look(await context.cluster(), context.signal);
    (await context.registries.repository(image.repository).find('1', context))?.descriptor.digest.trim();
    (await (await context.source()).state()).commit satisfies string;
    (await (await context.branch())?.describe()) satisfies string | undefined;
    (await (await context.live()).find([ref], context)) satisfies Map<string, KubeObject>;
    (await context.past()).record.history satisfies { number: number; status: string; images: Image[] }[];
    return {
      plan: { commit: source.commit },
      predicted: { ticket: 0 },
      summary: 'would announce',
      details: async () => images.map(({ tag }) => tag).join(),
      cautions: ['loud'],
      skip: 'quiet',
      failure,
    };
  },

  async run(plan, context: Context) {
    await context.save([plan, 1, 'a', true, null] satisfies Json);
    await write(await context.cluster());
    await context.registries.repository(image.repository).tag('sha256:0', 'latest', context);
    await (await context.branch())?.revert(plan.commit, 'failed');
    context.log(plan.commit);
    return { ticket: 7 };
  },

  summarize: ({ ticket }, { commit }) => `${ticket.toFixed()} ${commit.trim()}`,
  whenFinal: async ({ ticket }, context) => context.warn(ticket.toFixed()),

  async undo(saved: Json, context) {
    context.undid(`${saved} ${context.undoCause satisfies 'failed' | 'interrupted' | 'requested' | undefined}`);
    const error = new ShipError(failure, { cause: saved });
    throw error satisfies Error & { failure: Failure };
  },
} satisfies Task<Inputs, Plan, Outputs>;
