import { randomBytes } from 'node:crypto';
import { existsSync, mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, inject } from 'vitest';
import which from 'which';
import { corpus } from './corpus.js';

/** This run's cluster and registry. `sandbox.env` is also every test's own `process.env`. */
export const sandbox = inject('sandbox');

export { corpus };

/** `npm run test:exhaustive` runs every case of the suites of which `npm test` runs a seeded sample. */
export const exhaustive = import.meta.env.MODE === 'exhaustive';

type Suite = (name: string, body: () => void) => void;

/** A `describe` that skips, with the reason in its name, when something is missing. */
function needing(missing: string | false): Suite {
  return (name, body) => (missing ? describe.skip(`${name} (needs ${missing})`, body) : describe(name, body));
}

export const withCluster = needing(sandbox.cluster === 'none' && 'a cluster');

/** For what only the simulated node can be told to do, and for images that exist nowhere. */
export const withSimulatedNode = needing(sandbox.cluster !== 'simulated' && 'the simulated node');

/** For what needs containers that really run. */
export const withRealNode = needing(sandbox.cluster !== 'real' && 'a real node');

export const withCorpus = needing(!existsSync(corpus) && '../shared/corpus');

/** As in `withProgram('cosign', 'crane')('signing', () => {…})`. */
export function withProgram(...names: string[]): Suite {
  return needing(names.filter((name) => !which.sync(name, { nothrow: true })).join(', '));
}

/** A name for a namespace or an image repository. Namespaces named so are deleted when the run ends. */
export function uniqueName(prefix: string): string {
  return `${prefix}-${sandbox.id}${randomBytes(3).toString('hex')}`;
}

/** A new empty folder, removed when the run ends. */
export function scratch(): string {
  return mkdtempSync(join(sandbox.dir, 'scratch-'));
}

/** Resolves to standard output; rejects, with standard error, when kubectl fails. */
export async function kubectl(...args: string[]): Promise<string> {
  return (await execa('kubectl', args)).stdout;
}

/** `kubectl get`, parsed. */
export async function kubectlGet(...args: string[]) {
  return JSON.parse(await kubectl('get', ...args, '--output=json'));
}

/** Applies objects, or YAML text, server-side. */
export async function kubectlApply(manifests: string | object[], ...args: string[]): Promise<void> {
  const input =
    typeof manifests === 'string' ? manifests : JSON.stringify({ apiVersion: 'v1', kind: 'List', items: manifests });
  await execa('kubectl', ['apply', '--server-side', '--validate=false', '--filename=-', ...args], { input });
}

/** Makes a namespace in which pods can be created at once. Resolves to its name. */
export async function createNamespace(prefix = 'test', labels: Record<string, string> = {}): Promise<string> {
  const name = uniqueName(prefix);
  await kubectlApply([
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'default', namespace: name } },
  ]);
  return name;
}
