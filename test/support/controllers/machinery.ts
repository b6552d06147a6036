import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { parseAllDocuments } from 'yaml';
import { connect } from '../../../src/kubernetes/client/connect.js';
import { Requests } from '../../../src/kubernetes/client/requests.js';
import { Server } from '../../../src/kubernetes/client/server.js';
import { findTarget } from '../../../src/kubernetes/client/target.js';
import { refOf } from '../../../src/kubernetes/objects/object.js';
import { once } from '../../../src/system/once.js';
import { corpus, kubectl, scratch } from '../sandbox.js';

const TICK_MS = 200;
const SOURCE = 'flux-source-controller/source.toolkit.fluxcd.io_gitrepositories.yaml';
const KUSTOMIZE = 'flux-kustomize-controller/kustomize.toolkit.fluxcd.io_kustomizations.yaml';
const HELM = 'flux-helm-controller/helm.toolkit.fluxcd.io_helmreleases.yaml';
const KINDS = {
  Application: ['argoproj.io', 'v1alpha1', 'applications', 'argo-cd/application-crd.yaml'],
  GitRepository: ['source.toolkit.fluxcd.io', 'v1', 'gitrepositories', SOURCE],
  Kustomization: ['kustomize.toolkit.fluxcd.io', 'v1', 'kustomizations', KUSTOMIZE],
  HelmRelease: ['helm.toolkit.fluxcd.io', 'v2', 'helmreleases', HELM],
};

export const typeFor = (kind) => ({ apiVersion: KINDS[kind].slice(0, 2).join('/'), kind });
/** Kubernetes keeps whole seconds. */
export const timestamp = () => new Date().toISOString().replace(/\.\d+/, '');

const requests = once(() => new Requests(new Server(findTarget({}), () => {})));

/** A client for a cluster that has the controllers' CRDs: the real ones where the corpus is present. */
export const api = once(async () => {
  const cluster = await connect({ warn() {} });
  const install = async ([kind, [group, version, plural, path]]) => {
    if (await cluster.resource(typeFor(kind))) return;
    const file = join(corpus, 'crds', path);
    if (existsSync(file)) await kubectl('apply', '--server-side', '--validate=false', '--filename', file);
    else await cluster.apply(looseDefinition(kind, group, version, plural));
    while (!(await cluster.resource(typeFor(kind), { fresh: true }))) await sleep(TICK_MS);
  };
  await Promise.all(Object.entries(KINDS).map(install));
  return cluster;
});

function looseDefinition(kind, group, name, plural) {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const subresources = kind === 'Application' ? {} : { status: {} };
  const versions = [{ name, served: true, storage: true, schema, subresources }];
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope: 'Namespaced', names: { kind, plural }, versions },
  };
}

/** A merge patch that the server refuses if the schema lacks one of its fields. */
export function strictPatch(
  { apiVersion, kind, namespace, name },
  body,
  subresource = '',
): Promise<ReturnType<typeof JSON.parse>> {
  return requests().json({
    method: 'PATCH',
    path: `/apis/${apiVersion}/namespaces/${namespace}/${KINDS[kind][2]}/${name}${subresource}`,
    query: { fieldValidation: 'Strict' },
    contentType: 'application/merge-patch+json',
    body,
    subject: { action: `patch ${kind}` },
  });
}

/** An object, untyped. */
export const read = async (ref): Promise<ReturnType<typeof JSON.parse>> => (await api()).get(ref);

/** Runs reconcilers side by side, each again and again. An error in one is thrown by `stop`. */
export function run(...reconcilers) {
  const state = { stopped: false, paused: false };
  const loops = Promise.allSettled(
    reconcilers.map(async (reconcile) => {
      while (!state.stopped) {
        if (!state.paused) await reconcile(state);
        await sleep(TICK_MS);
      }
    }),
  );
  return {
    /** The status stays as it is, however stale. */
    pause: () => Object.assign(state, { paused: true }),
    resume: () => Object.assign(state, { paused: false }),
    async stop() {
      state.stopped = true;
      for (const loop of await loops) if (loop.status === 'rejected') throw loop.reason;
    },
  };
}

/** A controller's own copy of a repository. */
export function mirror(url) {
  const home = scratch();
  const git = async (...args) => (await execa('git', args, { cwd: home })).stdout;
  const ready = git('init', '--quiet', '--bare');
  const copies = new Map();
  const copy = async (sha) => {
    const dir = join(home, sha);
    mkdirSync(dir);
    const env = { GIT_WORK_TREE: dir, GIT_INDEX_FILE: `${dir}.index` };
    await execa('git', ['read-tree', '--reset', '-u', sha], { cwd: home, env: { ...env, GIT_DIR: home } });
    return dir;
  };
  return {
    async fetch(branch) {
      await ready;
      await git('fetch', '--quiet', url, branch);
      return readFileSync(join(home, 'FETCH_HEAD'), 'utf8').slice(0, 40);
    },
    checkout: (sha) => copies.get(sha) ?? copies.set(sha, copy(sha)).get(sha),
  };
}

/** The objects of a folder, by the programs that the controllers use. None of ship's rendering is involved. */
export async function build(dir, helm?) {
  const output = async (program, args, input?) => [(await execa(program, args, { input })).stdout];
  const files = (helm?.valueFiles ?? []).flatMap((file) => ['--values', file]);
  const texts = existsSync(join(dir, 'Chart.yaml'))
    ? await output(
        'helm',
        ['template', helm.release, dir, '--namespace', helm.namespace, ...files, '--values', '-'],
        JSON.stringify(helm.values ?? {}),
      )
    : existsSync(join(dir, 'kustomization.yaml'))
      ? await output('kustomize', ['build', dir])
      : readdirSync(dir).map((file) => readFileSync(join(dir, file), 'utf8'));
  return texts.flatMap((text) => parseAllDocuments(text).flatMap((document) => document.toJS() ?? []));
}

export const withMetadata = (object, more) => ({
  ...object,
  metadata: { ...object.metadata, ...more, labels: { ...object.metadata.labels, ...more.labels } },
});

/** Tries all, then applies all. Resolves to the first refusal, if any. */
export async function applyAll(objects, manager) {
  const cluster = await api();
  for (const object of objects) {
    const refusal = await cluster.tryApply(object).then(
      () => undefined,
      ({ message }) => ({ object, message }),
    );
    if (refusal) return refusal;
  }
  for (const object of objects) await cluster.apply(object, { manager });
  return undefined;
}

export function healthOf(live) {
  if (!live) return 'Missing';
  if (live.kind !== 'Deployment') return 'Healthy';
  const { observedGeneration = 0, replicas, updatedReplicas, availableReplicas, conditions = [] } = live.status;
  if (observedGeneration < live.metadata.generation) return 'Progressing';
  if (conditions.some(({ reason }) => reason === 'ProgressDeadlineExceeded')) return 'Degraded';
  const isUp = [replicas, updatedReplicas, availableReplicas].every((count) => count === live.spec.replicas);
  return isUp ? 'Healthy' : 'Progressing';
}

export async function areHealthy(objects) {
  return (await Promise.all(objects.map((object) => read(refOf(object))))).every(
    (live) => healthOf(live) === 'Healthy',
  );
}

/**
 * Resolves to false where the wait times out. So that a slow machine changes nothing, the clock starts only once
 * something newer is queued behind it.
 */
export async function waitForHealth(objects, timeout, isQueued, state) {
  let end = Infinity;
  while (!(await areHealthy(objects))) {
    if (await isQueued()) end = Math.min(end, Date.now() + Number.parseFloat(timeout) * 1000);
    if (state.stopped || Date.now() > end) return false;
    await sleep(TICK_MS);
  }
  return true;
}
