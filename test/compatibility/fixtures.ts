import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { type Files, Repository } from '../../sandbox/repository.js';
import { openRegistry } from './registry.js';

const here = fileURLToPath(new URL('.', import.meta.url));

/** One folder of fixtures for each pinned release. */
export const PINS = readdirSync(here).filter((name) => name.startsWith('format-'));

export const pathOf = (pin: string, file: string) => join(here, pin, file);
export const fixture = (pin: string, file: string) => JSON.parse(readFileSync(pathOf(pin, file), 'utf8'));

/** Fixed, because hashes and gzipped records hold it. So an environment serves one test at a time. */
export const namespaceOf = (pin: string, environment: string) => `ship-${pin}-${environment}`;

/** `ship` runs a build as test/support/ship.ts does: today's in the tests, the released one in pin.ts. */
export type Setting = { pin: string; ship; scratch(): string; onEnd(work: () => Promise<void>): void };
export type Workspace = Awaited<ReturnType<typeof openWorkspace>>;

/** A repository, a registry, and the namespaces of `environments`, which are absent until something is deployed. */
export async function openWorkspace(setting: Setting, environments: string[], files?: Files, images?) {
  const namespaces = environments.map((name) => namespaceOf(setting.pin, name));
  const clear = async (wait: boolean) =>
    namespaces.length > 0 && kubectl(['delete', 'namespace', ...namespaces, '--ignore-not-found', `--wait=${wait}`]);
  const [git, registry] = await Promise.all([
    Repository.create(setting.scratch(), files),
    openRegistry(images),
    clear(true),
  ]);
  setting.onEnd(async () => void (await Promise.all([registry.close(), clear(false)])));
  // A journal holds the remote's address, and a record says who deployed. Neither may name a machine.
  await git.git('remote', 'set-url', 'origin', '../origin.git');
  const variables = { ...registry.env, BUILD_URL: 'https://ci.example.com/1' };

  async function run(command: string, env = {}, place: Repository | string = git) {
    const args = [...command.split(' '), '--output', 'json'];
    const { exitCode, json, stderr } = await setting.ship(place, args, { env: { ...variables, ...env } });
    return { ...json, exitCode, stderr };
  }
  return { git, registry, run };
}

/** The repository, the registry and the namespaces of `environments`, as the release left them. */
export async function restore(setting: Setting, ...environments: string[]): Promise<Workspace> {
  const { pin } = setting;
  const workspace = await openWorkspace(setting, environments, undefined, fixture(pin, 'registry.json'));
  const { git } = workspace;
  await execa('git', ['fast-import', '--quiet'], { cwd: git.dir, inputFile: pathOf(pin, 'commits.fast-export') });
  await git.git('reset', '--hard');
  await git.push();
  for (const name of environments)
    if (existsSync(pathOf(pin, `cluster/${name}.json`)))
      await restoreObjects(namespaceOf(pin, name), fixture(pin, `cluster/${name}.json`));
  return workspace;
}

async function restoreObjects(namespace: string, objects): Promise<void> {
  const items = [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'default', namespace } },
    ...objects.map((object) => ({ ...object, metadata: { ...object.metadata, managedFields: undefined } })),
  ];
  const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
  await kubectl(['apply', '--server-side', '--validate=false', '--filename=-'], list);
  // That made kubectl the owner of every field.
  for (const { kind, metadata } of objects.filter(({ metadata }) => metadata.managedFields)) {
    const patch = JSON.stringify([{ op: 'replace', path: '/metadata/managedFields', value: metadata.managedFields }]);
    await kubectl(['patch', kind, metadata.name, '--namespace', namespace, '--type=json', '--patch', patch]);
  }
}

export async function kubectl(args: string[], input?: string): Promise<string> {
  return (await execa('kubectl', args, { input })).stdout;
}
