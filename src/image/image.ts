/** An image of the release. `digest` is absent only in a dry run, for an image that is not built yet. */
export type Image = { name: string; repository: string; tag?: string; digest?: string };

/** As it goes into a manifest: `repository:tag@digest`. */
export function referenceOf({ repository, tag, digest }: Omit<Image, 'name'>): string {
  return `${repository}${tag ? `:${tag}` : ''}${digest ? `@${digest}` : ''}`;
}

/** Splits a reference as written, without checking it. A colon before the last slash is a registry's port. */
export function splitReference(reference: string): Omit<Image, 'name'> {
  const [named = '', digest] = reference.split('@');
  const colon = named.lastIndexOf(':');
  if (colon <= named.lastIndexOf('/')) return { repository: named, digest };
  return { repository: named.slice(0, colon), tag: named.slice(colon + 1), digest };
}

/** The images that a commit's trailers name. */
export function imagesOf({ images }: { images: Record<string, string> }): Image[] {
  return Object.entries(images).map(([name, reference]) => ({ name, ...splitReference(reference) }));
}

/** With what Docker implies spelled out: `redis` is `docker.io/library/redis`. */
export function fullRepository(repository: string): string {
  const [first = '', ...rest] = repository.split('/');
  const hasHost = rest.length > 0 && (/[.:]/.test(first) || first === 'localhost');
  const host = !hasHost || first === 'index.docker.io' ? 'docker.io' : first;
  const path = hasHost ? rest.join('/') : repository;
  return host === 'docker.io' && !path.includes('/') ? `${host}/library/${path}` : `${host}/${path}`;
}
