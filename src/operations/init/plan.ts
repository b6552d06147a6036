import { basename } from 'node:path';
import type { SourceState } from '../../git/repositories.js';
import { webAddress } from '../../image/build/job.js';
import { valueAt } from '../../system/data.js';
import { usage } from '../../system/errors.js';
import { configText, existingEnvironments, mainEnvironment, newEnvironments } from './config-text.js';
import { dnsLabel, findExisting } from './existing.js';
import {
  type Ci,
  ciFiles,
  guessEndpoints,
  type NewFiles,
  nodeDockerfile,
  packageOf,
  serviceFiles,
  template,
} from './files.js';
import { type ImagePlan, planImages } from './images.js';
import { Tree } from './tree.js';

export type InitOptions = {
  dir: string;
  source?: SourceState;
  repository?: string;
  base?: string;
  ci?: Ci | 'none';
  /** Those of a ship.yaml that is already there. */
  environments?: string[];
};

const HOST_REGISTRIES: Record<string, string> = { 'github.com': 'ghcr.io', 'gitlab.com': 'registry.gitlab.com' };

/** What the repository lacks for a first deploy. Writes nothing. */
export async function planInit(options: InitOptions): Promise<{ files: NewFiles; notes: string[] }> {
  const { dir, source, repository, base, ci, environments: given } = options;
  const tree = new Tree(dir);
  const notes: string[] = [];
  const nodePackage = packageOf(tree);
  const name = dnsLabel(basename(String(valueAt(nodePackage, ['name']) ?? repository ?? dir)));
  const [, , host = '', ...path] = webAddress(source?.url)?.toLowerCase().split('/') ?? [];
  const fallback = HOST_REGISTRIES[host] && [HOST_REGISTRIES[host], ...path].join('/');
  const dockerfiles = tree.files.filter((file) => basename(file) === 'Dockerfile');
  const hasDockerfile = dockerfiles.includes('Dockerfile');
  const existing = await findExisting(tree, name, (text) => notes.push(text));

  const hasSource = nodePackage !== undefined;
  const { images, copies, note }: ImagePlan = existing
    ? planImages({ name, repository, fallback, dockerfiles, used: existing.images, hasSource })
    : { images: given && !repository ? [] : [{ repository: repository ?? fallback ?? noRepository() }] };
  const [image] = images;
  const files: NewFiles = {};
  if (existing && !given) notes.push(`The manifests are those in ${existing.place}.`);
  if (!existing && image && !given) Object.assign(files, serviceFiles(tree, name, image.repository));
  if (note) notes.push(note);

  // A ship.yaml that is there has its own builders and manifests.
  if (copies && !given) {
    files.Dockerfile = template('docker/copy.Dockerfile', { BASE: copies });
    notes.push(`There is no source to build here, so the Dockerfile only copies ${copies}.`);
  } else if (image && !given && !('build' in image) && !hasDockerfile) {
    if (nodePackage) Object.assign(files, nodeDockerfile(tree, base));
    else
      notes.push('Add a Dockerfile, or name another builder in ship.yaml: only one for Node can be written for you.');
  }

  const entries = existing ? existingEnvironments(name, existing) : newEnvironments(name, guessEndpoints(tree).HEALTH);
  const environments = given ?? Object.keys(entries);
  const main = mainEnvironment(environments);
  const facts = { environments, main, repository: image?.repository, branch: source?.branch };
  const systems = (['github', 'gitlab'] as const).filter((system) => (ci ? ci === system : host.includes(system)));
  for (const system of systems) Object.assign(files, ciFiles(system, facts));
  if (systems.length === 0 && !ci) notes.push('For CI jobs, run ship init --ci github or --ci gitlab.');
  return { files: { 'ship.yaml': configText(name, images, entries), ...files }, notes };
}

function noRepository(): never {
  throw usage(
    'it is not known where the image is to be pushed',
    'Name its repository, as in ship init --repository registry.example.com/shop/api',
  );
}
