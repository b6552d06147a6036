import { basename, posix } from 'node:path';
import { parse } from 'yaml';
import { webAddress } from '../../image/build/job.js';
import { fullRepository } from '../../image/image.js';
import type { KubeObject } from '../../kubernetes/objects/object.js';
import { valueAt } from '../../system/data.js';
import { someOf } from '../../system/quantities.js';
import { type Ci, githubFiles, gitlabFiles, secretSuffix } from './ci.js';
import { configText, existingConfig, needingContext, newConfig } from './config-text.js';
import { languageOf, newDockerfile, packageOf } from './dockerfile.js';
import { findEndpoints } from './endpoints.js';
import { findExisting, imagesIn } from './existing.js';
import { dockerPatterns } from './gitignore.js';
import { readHelmfile } from './helmfile.js';
import { dockerfileOf, findDockerfiles, planImages } from './images.js';
import { findExamples } from './layouts.js';
import { dnsLabel } from './names.js';
import { jobsOf } from './requirements.js';
import { roleFiles } from './roles.js';
import { type NewFiles, template } from './template.js';
import { Tree } from './tree.js';

export type InitOptions = {
  dir: string;
  /** `folder` is `dir` from the repository's root, and `branch` its default branch. `forced` are tracked though ignored. */
  git?: { url?: string; folder: string; branch?: string; forced?: string[] };
  repository?: string;
  base?: string;
  ci?: Ci | 'none';
  /** A ship.yaml that is already there, as written. */
  config?: unknown;
};

type Planned = { files: NewFiles; notes: string[] };

const HOST_REGISTRIES: Record<string, string> = { 'github.com': 'ghcr.io', 'gitlab.com': 'registry.gitlab.com' };
const GITOPS = /^(apiVersion: *kustomize\.toolkit\.fluxcd\.io\/|kind: *Application(Set)?\s*$)/m;
const MANIFESTS = ['deployment', 'service', 'config', 'autoscaler', 'disruption-budget'];

/** What the repository lacks for a first deploy. Writes nothing. */
export async function planInit(options: InitOptions): Promise<Planned & { environment: string }> {
  const { dir, git, ci } = options;
  const tree = new Tree(dir);
  const given = valueAt(options.config, ['name']) ?? valueAt(packageOf(tree), ['name']);
  const name = dnsLabel(basename(String(given ?? options.repository ?? dir)));
  const folder = git?.folder ?? '';
  const [, , host = '', ...path] = webAddress(git?.url)?.toLowerCase().split('/') ?? [];
  const fallback = HOST_REGISTRIES[host] && [HOST_REGISTRIES[host], ...path, ...(folder ? [name] : [])].join('/');
  // Roles among the user's own manifests would be deployed with them.
  const roles = tree.has('cluster') && !tree.has('cluster/deploy-role.yaml') ? 'ship-cluster' : 'cluster';

  // A ship.yaml that is there has its own builders and manifests.
  const { files, notes, objects, repository } = options.config
    ? {
        files: { 'ship.yaml': '' } as NewFiles,
        notes: [],
        objects: await objectsIn(tree, name),
        repository: options.repository,
      }
    : await planProject(tree, name, fallback, roles, options);
  const jobs = jobsOf(options.config ?? parse(files['ship.yaml'] ?? ''), tree);
  const [registry = ''] = fullRepository(repository ?? fallback ?? name).split('/');
  const place = { name, folder, registry, branch: git?.branch ?? 'main' };

  const accounts = jobs.main.applies
    ? roleFiles(jobs, objects, roles, secretSuffix(place))
    : {
        notes: ['No roles were written: what Argo CD and Flux need is in docs/permissions.md of ship.'],
      };
  if ('files' in accounts) Object.assign(files, accounts.files);
  notes.push(...accounts.notes);

  const system = ci ?? (['github', 'gitlab'] as const).find((one) => host.includes(one));
  if (!system) notes.push('For CI jobs, run ship init --ci github or --ci gitlab.');
  if (!system || system === 'none') return { files, notes, environment: jobs.main.name };
  const fromRoot = (file: string) => posix.relative(`/${folder}`, `/${file}`);
  const made: { files: NewFiles; note?: string } =
    system === 'github'
      ? { files: githubFiles(jobs, place) }
      : gitlabFiles(jobs, place, tree.read(fromRoot('.gitlab-ci.yml')));
  for (const [file, text] of Object.entries(made.files)) files[fromRoot(file)] = text;
  const all = [jobs.main, jobs.production ?? [], jobs.review ?? []].flat();
  const variables = [...new Set(all.flatMap((needs) => needs.variables))];
  const more = [
    made.note,
    jobs.byHand && `${jobs.main.name} may be production, so CI deploys it only when you start the job by hand.`,
    variables.length > 0 && `Set in CI, for ship.yaml: ${variables.join(', ')}.`,
    system === 'github' &&
      all.some((needs) => needs.pushesElsewhere) &&
      "Add a step with a login for the config repository: the job's token cannot push there.",
  ];
  return { files, environment: jobs.main.name, notes: [...notes, ...more.filter((note) => typeof note === 'string')] };
}

const objectsIn = async (tree: Tree, name: string) =>
  (await findExisting(tree, name, []))?.releases.flatMap(({ objects }) => objects) ?? [];

/** ship.yaml, and the manifests and the Dockerfile where there are none. */
async function planProject(
  tree: Tree,
  name: string,
  fallback: string | undefined,
  roles: string,
  { repository, base, git }: InitOptions,
): Promise<Planned & { objects: KubeObject[]; repository?: string }> {
  const dockerfiles = findDockerfiles(tree);
  const helmfile = await readHelmfile(tree);
  const existing = helmfile ?? (await findExisting(tree, name, dockerfiles));
  const objects = existing?.releases.flatMap((release) => release.objects) ?? [];
  const hints = { name, repository, fallback, dockerfiles, hasSource: languageOf(tree) !== undefined };
  const { images: found, copies, note } = planImages({ ...hints, used: existing && imagesIn(objects) });
  // With several releases, an image belongs to one that runs it.
  const planned = found.filter(({ bump }) => bump !== false || existing?.releases.length === 1);
  // Otherwise a commit to any other folder of the repository would rebuild it.
  const images = planned.map((image) => (git?.folder ? { ...image, inputs: image.inputs ?? ['.'] } : image));
  const [image] = images;
  const { port, health } = findEndpoints(tree, image && dockerfileOf(image));
  const values = { NAME: name, REPOSITORY: image?.repository ?? '', PORT: port ?? '8080', HEALTH: health ?? '/' };

  const body = existing ? existingConfig(name, images, existing) : newConfig(name, images, values.HEALTH);
  const files: NewFiles = { 'ship.yaml': configText(name, body, helmfile?.lost), ...helmfile?.files };
  const notes = [...(existing?.notes ?? []), ...(helmfile?.lost ?? []).map((what) => `Not carried over: ${what}`)];
  if (body.releases && !helmfile)
    notes.push('Each service is a release. Where one must start after another, give it `needs`.');
  const unplaced = needingContext(body);
  if (unplaced.length > 0)
    notes.push(
      `Fill in the \`context\` of ${someOf(unplaced, 12)} in ship.yaml: the environments share a namespace, so each needs a cluster of its own. With one cluster, give each its own namespace instead.`,
    );
  const examples = helmfile ? [] : findExamples(tree);
  if (examples.length > 0)
    notes.push(
      `Left out, as examples: ${someOf(examples, 12)}. Manifests beside them are listed one by one, so add new ones to ship.yaml.`,
    );
  if (tree.named(/\.ya?ml$/).some((file) => GITOPS.test(tree.read(file))))
    notes.push(
      'If Argo CD or Flux applies these manifests, set `delivery: argocd` or `flux`. Then delete the CI jobs and run ship init again.',
    );
  if (note && planned.length === found.length) notes.push(note);
  const unbuilt = dockerfiles.map(({ file }) => file).filter((file) => !images.map(dockerfileOf).includes(file));
  if (unbuilt.length > 0) notes.push(`Left out: ${someOf(unbuilt, 12)}. To build one, add it under \`images\`.`);

  if (!existing) {
    for (const file of MANIFESTS) files[`deploy/${file}.yaml`] = template(`deploy/${file}.yaml`, values);
    files[`${roles}/overcommit-class.yaml`] = template('cluster/overcommit-class.yaml');
    if (!port) notes.push('No port was found, so the service is told PORT=8080 and must listen there.');
    if (!health) notes.push('No health path was found, so the service must answer GET / with 200.');
  }
  if (copies) {
    files.Dockerfile = template('docker/copy.Dockerfile', { BASE: copies });
    notes.push(`There is no source to build here, so the Dockerfile only copies ${copies}.`);
  } else if (image && !tree.has(dockerfileOf(image))) {
    const ignored = dockerPatterns(tree, git);
    const written = newDockerfile(new Tree(tree.dir, ignored), values.PORT, base);
    const FOLDERS = [roles, ...(tree.has('deploy') ? [] : ['deploy'])];
    if (written) {
      const IGNORED = [...ignored, ...written.needs.map((path) => `!${path}`)];
      files.Dockerfile = written.text;
      files['.dockerignore'] = template('docker/dockerignore', { IGNORED, FOLDERS });
    } else
      notes.push(
        'Add a Dockerfile, or name another builder in ship.yaml: ship writes one only for Node, Python and Go.',
      );
    if (written?.note) notes.push(written.note);
  }
  return { files, notes, objects, repository: image?.repository };
}
