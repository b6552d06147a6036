import { posix } from 'node:path';
import { fullRepository, splitReference } from '../../image/image.js';
import { someOf } from '../../system/quantities.js';

const { basename, dirname } = posix;

/** An entry of `images` in ship.yaml. */
export type ImageEntry = {
  repository: string;
  match?: string[];
  inputs?: string[];
  bump?: false;
  build?: { context: string };
};

type ImageHints = {
  name: string;
  /** Given by the user. */
  repository?: string;
  /** GitHub's or GitLab's own registry. */
  fallback?: string;
  /** References in the manifests. */
  used: string[];
  dockerfiles: string[];
  /** There is source at the root for which a Dockerfile can be written. */
  hasSource: boolean;
};

/** `copies`: the image that a Dockerfile must stand in for, where there is nothing to build. */
export type ImagePlan = { images: ImageEntry[]; copies?: string; note?: string };

const repositoryOf = (reference: string) => splitReference(reference).repository;
const isOfficial = (reference: string) => fullRepository(repositoryOf(reference)).startsWith('docker.io/library/');

function entry(repository: string, written: string | undefined): ImageEntry {
  return written && fullRepository(written) !== fullRepository(repository)
    ? { repository, match: [written] }
    : { repository };
}

/** Which of the manifests' images this repository builds. A wrong guess would deploy one service over another, so it makes none. */
export function planImages({ name, repository, fallback, used, dockerfiles, hasSource }: ImageHints): ImagePlan {
  const written = [...new Set(used.map(repositoryOf))];
  const called = (last: string) => written.find((one) => basename(one) === last);
  const services = dockerfiles.map(dirname).filter((dir) => dir !== '.' && called(basename(dir)));
  if (services.length > 0 && !dockerfiles.includes('Dockerfile')) {
    const images = services.map((context) => {
      const own = called(basename(context)) ?? '';
      const target = !repository ? own : services.length === 1 ? repository : `${repository}/${basename(context)}`;
      return { ...entry(target, own), inputs: [context], build: { context } };
    });
    return { images };
  }

  const builds = hasSource || dockerfiles.includes('Dockerfile');
  if (!builds && !repository) return { images: [] };
  const foreign = written.filter((one) => !isOfficial(one));
  const own =
    written.find((one) => repository && fullRepository(one) === fullRepository(repository)) ??
    called(basename(repository ?? name)) ??
    called(name) ??
    // A copy of an image is that image, so with nothing to build any will do.
    (foreign.length === 1 || !builds ? (foreign[0] ?? written[0]) : undefined);
  const target = repository ?? (own && !isOfficial(own) ? own : fallback);
  if (!target)
    return { images: [], note: 'ship.yaml builds no image: no repository for it is known. Add one under `images`.' };
  if (!builds)
    return {
      images: own ? [entry(target, own)] : [],
      copies: used.find((reference) => repositoryOf(reference) === own),
    };
  if (own) return { images: [entry(target, own)] };
  const note = `The image is built but not deployed. In ship.yaml, replace \`bump: false\` with \`match: [...]\` and the one that is yours: ${someOf(written, 12)}`;
  return { images: [{ repository: target, bump: false }], note };
}
