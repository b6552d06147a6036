import { posix } from 'node:path';
import { REPOSITORY } from '../../config/image-schema.js';
import { fullRepository, splitReference } from '../../image/image.js';
import { usage } from '../../system/errors.js';
import { someOf } from '../../system/quantities.js';
import type { Tree } from './tree.js';

const { basename, dirname, join } = posix;

export type Dockerfile = { file: string; context: string };

/** An entry of `images` in ship.yaml. */
export type ImageEntry = {
  repository: string;
  match?: string[];
  inputs?: string[];
  bump?: false;
  build?: { context?: string; dockerfile?: string };
};

type ImageHints = {
  name: string;
  /** Given by the user. */
  repository?: string;
  /** GitHub's or GitLab's own registry. */
  fallback?: string;
  /** References in the manifests. Absent where those are yet to be written. */
  used?: string[];
  dockerfiles: Dockerfile[];
  /** There is source at the root for which a Dockerfile can be written. */
  hasSource: boolean;
};

/** `copies`: the image that a Dockerfile must stand in for, where there is nothing to build. */
export type ImagePlan = { images: ImageEntry[]; copies?: string; note?: string };

export const repositoryOf = (reference: string) => splitReference(reference).repository;
export const isOfficial = (reference: string) =>
  fullRepository(repositoryOf(reference)).startsWith('docker.io/library/');

/** The Dockerfile that an entry is built with. */
export const dockerfileOf = ({ build }: ImageEntry) => build?.dockerfile ?? join(build?.context ?? '.', 'Dockerfile');

/** Those for a release come before their variants; those for development are passed over. */
export function findDockerfiles(tree: Tree): Dockerfile[] {
  return tree
    .named(/^(Docker|Container)file([.-][\w-]+)?$|^[\w-]+\.[dD]ockerfile$/)
    .filter((file) => !/\b(dev|development|debug|test|local|dockerignore)\b/.test(basename(file)))
    .map((file) => ({ file, context: contextOf(tree, file) }));
}

/** The nearest folder, upwards, that has what the Dockerfile copies. */
function contextOf(tree: Tree, file: string): string {
  const copied = [...tree.read(file).matchAll(/^(?:COPY|ADD) +((?!.*--from).*) +\S+ *$/gim)]
    .flatMap(([, sources = '']) => sources.split(/ +/))
    .filter((source) => /^(\.\/)?\w[\w./-]*$/.test(source));
  const folders = file.split('/').map((_part, index, parts) => parts.slice(0, -1 - index).join('/') || '.');
  const holdsNoSource = (folder: string) => /(^|\/)\.?(docker(files)?|build|ci|deploy(ments?)?)(\/|$)/.test(folder);
  const found = (folder: string) => copied.filter((source) => tree.has(join(folder, source))).length;
  const ranked = folders.sort((a, b) => found(b) - found(a) || Number(holdsNoSource(a)) - Number(holdsNoSource(b)));
  return ranked[0] ?? '.';
}

/** The Dockerfile that is named, or lies in a folder that is named, as the image or as the end of its name. */
export function dockerfileFor(reference: string, dockerfiles: Dockerfile[]) {
  const image = basename(repositoryOf(reference));
  const named = dockerfiles.flatMap((dockerfile) => {
    const variant = basename(dockerfile.file).replace(/[.-]?(docker|container)file[.-]?/i, '');
    return [variant, ...dirname(dockerfile.file).split('/')].filter(Boolean).map((name) => ({ ...dockerfile, name }));
  });
  return (
    named.find(({ name }) => name === image) ??
    named.find(({ name }) => /[-_]$/.test(image.slice(0, -name.length)) && image.endsWith(name))
  );
}

function entry(repository: string, written: string | undefined, dockerfile?: Dockerfile): ImageEntry {
  const { file = 'Dockerfile', context = '.' } = dockerfile ?? {};
  const build = {
    ...(context !== '.' && { context }),
    ...(file !== join(context, 'Dockerfile') && { dockerfile: file }),
  };
  const differs = written && fullRepository(written) !== fullRepository(repository);
  return {
    repository,
    ...(differs && { match: [written] }),
    ...(context !== '.' && { inputs: [context] }),
    ...(file !== 'Dockerfile' && { build }),
  };
}

/** Which of the manifests' images this repository builds. A wrong guess would deploy one service over another, so it makes none. */
export function planImages({ name, repository, fallback, used, dockerfiles, hasSource }: ImageHints): ImagePlan {
  const atRoot = dockerfiles.find(({ file }) => !file.includes('/'));
  const main =
    atRoot ??
    (dockerfiles.length === 1 && (!hasSource || dockerfiles[0]?.context === '.') ? dockerfiles[0] : undefined);
  if (!used) return { images: [entry(repository ?? fallback ?? noRepository(), undefined, main)] };

  const written = [...new Set(used.map(repositoryOf))];
  const called = (last: string) => written.find((one) => basename(one) === last);
  // A bare name or a placeholder is no place to push to.
  const pushable = (one?: string) => (one && REPOSITORY.test(one) && !isOfficial(one) ? one : undefined);
  const services = written
    .flatMap((one) => {
      const dockerfile =
        dockerfileFor(one, dockerfiles) ?? (atRoot && one === called(name) ? { ...atRoot, name } : undefined);
      return dockerfile ? [{ one, dockerfile }] : [];
    })
    // Of api and legacy-api, the folder api builds the first.
    .filter(({ one, dockerfile }) => [one, undefined].includes(called(dockerfile.name)));
  if (services.length > (atRoot ? 1 : 0)) {
    const under = (prefix: string, one: string) =>
      services.length > 1 ? `${prefix}/${basename(one).toLowerCase()}` : prefix;
    const target = (one: string) =>
      repository ? under(repository, one) : (pushable(one) ?? under(fallback ?? noRepository(one), one));
    return { images: services.map(({ one, dockerfile }) => entry(target(one), one, dockerfile)) };
  }

  const builds = hasSource || main !== undefined;
  if (!builds && !repository)
    return { images: [], note: 'ship.yaml builds no image: no Dockerfile was found for any.' };
  const foreign = written.filter((one) => !isOfficial(one));
  const own =
    written.find((one) => repository && fullRepository(one) === fullRepository(repository)) ??
    called(basename(repository ?? name)) ??
    called(name) ??
    // A copy of an image is that image, so with nothing to build any will do.
    (foreign.length === 1 || !builds ? (foreign[0] ?? written[0]) : undefined);
  const target = repository ?? pushable(own) ?? fallback ?? (own && noRepository(own));
  if (!target)
    return { images: [], note: 'ship.yaml builds no image: no repository for it is known. Add one under `images`.' };
  if (!builds)
    return {
      images: own ? [entry(target, own)] : [],
      copies: used.find((reference) => repositoryOf(reference) === own),
    };
  if (own) return { images: [entry(target, own, main)] };
  const note = `The image is built but not deployed. In ship.yaml, replace \`bump: false\` with \`match: [...]\` and the one that is yours: ${someOf(written, 12)}`;
  return { images: [{ ...entry(target, undefined, main), bump: false }], note };
}

function noRepository(written?: string): never {
  throw usage(
    `it is not known where the image is to be pushed${written ? `: the manifests call it ${written}` : ''}`,
    'Name its repository, as in ship init --repository registry.example.com/shop/api',
  );
}
