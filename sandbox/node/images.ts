import { digestOf, type Manifest } from '../registry/protocol.js';

export type Image = {
  /** As in a container's status: containerd knows an image that was pulled by digest only by its configuration's. */
  image: string;
  imageID: string;
  env: Record<string, string>;
};

export type Waiting = { reason: string; message: string };

const HOST = /(?:[a-zA-Z0-9-]+(?:\.[a-zA-Z0-9-]+)+(?::\d+)?|[a-zA-Z0-9-]+:\d+|localhost)/.source;
const PART = /[a-z0-9]+(?:(?:\.|_{1,2}|-+)[a-z0-9]+)*/.source;
const REFERENCE = new RegExp(
  `^(?:(${HOST})/)?(${PART}(?:/${PART})*)(?::(\\w[\\w.-]{0,127}))?(?:@(sha256:[a-f0-9]{64}))?$`,
);

/** An image of the sandbox's registry must exist there. Any other counts as pulled, and nothing is asked of its host. */
export async function pullImage(reference: string, registry: string): Promise<Image | Waiting> {
  const [, host = 'docker.io', path, tag = 'latest', digest] = REFERENCE.exec(reference) ?? [];
  if (!path) return invalid(reference);
  const name = `${host}/${host === 'docker.io' && !path.includes('/') ? 'library/' : ''}${path}`;
  const pulled = (manifest: string, config: string, env: string[] = []): Image => ({
    image: digest ? config : `${name}:${tag}`,
    imageID: `${name}@${manifest}`,
    env: Object.fromEntries(env.map((entry) => entry.split(/=(.*)/s, 2))),
  });
  if (host.replace('127.0.0.1', 'localhost') !== registry)
    return pulled(digest ?? digestOf(reference), digestOf(`configuration of ${reference}`));

  const get = async (resource: string) => {
    const response = await fetch(`http://${registry}/v2/${path}/${resource}`);
    if (!response.ok) throw new Error('not found');
    return response.text();
  };
  try {
    const top = await get(`manifests/${digest ?? tag}`);
    const platform = (JSON.parse(top) as Manifest).manifests?.find(({ platform }) => platform?.os !== 'unknown');
    const { config }: Manifest = JSON.parse(platform ? await get(`manifests/${platform.digest}`) : top);
    const configuration = await get(`blobs/${config?.digest}`);
    return pulled(digestOf(top), digestOf(configuration), JSON.parse(configuration).config?.Env ?? []);
  } catch {
    const asked = digest ? `${name}@${digest}` : `${name}:${tag}`;
    const detail = `failed to pull and unpack image "${asked}": failed to resolve reference "${asked}": ${asked}: not found`;
    return { reason: 'ErrImagePull', message: `rpc error: code = NotFound desc = ${detail}` };
  }
}

function invalid(reference: string): Waiting {
  const why = REFERENCE.test(reference.toLowerCase()) ? ': repository name must be lowercase' : '';
  const detail = `couldn't parse image name "${reference}": invalid reference format${why}`;
  return { reason: 'InvalidImageName', message: `Failed to apply default image tag "${reference}": ${detail}` };
}
