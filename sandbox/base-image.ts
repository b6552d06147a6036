import { gzipSync } from 'node:zlib';
import { digestOf, OCI_MANIFEST } from './registry/protocol.js';

const BASE = { name: 'busybox', tag: '1' };
const EMPTY_TAR = Buffer.alloc(1024);

export const baseImageIn = (registry: string) => `${registry}/${BASE.name}:${BASE.tag}`;

export async function hasBaseImage(registry: string): Promise<boolean> {
  const accept = [
    OCI_MANIFEST,
    'application/vnd.oci.image.index.v1+json',
    'application/vnd.docker.distribution.manifest.v2+json',
    'application/vnd.docker.distribution.manifest.list.v2+json',
  ].join(',');
  const url = `http://${registry}/v2/${BASE.name}/manifests/${BASE.tag}`;
  const response = await fetch(url, { method: 'HEAD', headers: { accept } });
  if (!response.ok && response.status !== 404) throw new Error(`${url} answered ${response.status}`);
  return response.ok;
}

/** Pushes an image without files under the base's name: enough to build on, where nothing will run it. */
export async function seedBaseImage(registry: string): Promise<void> {
  const root = `http://${registry}/v2/${BASE.name}/`;
  const pushBlob = async (type: string, bytes: Buffer) => {
    const upload = new URL((await send('POST', `${root}blobs/uploads/`)).headers.get('location') ?? '', root);
    upload.searchParams.set('digest', digestOf(bytes));
    await send('PUT', upload.href, bytes);
    return { mediaType: `application/vnd.oci.image.${type}`, digest: digestOf(bytes), size: bytes.length };
  };
  const image = {
    architecture: process.arch === 'arm64' ? 'arm64' : 'amd64',
    os: 'linux',
    config: { Env: ['PATH=/bin'], Cmd: ['sh'] },
    rootfs: { type: 'layers', diff_ids: [digestOf(EMPTY_TAR)] },
    history: [{ created_by: 'sandbox' }],
  };
  const [config, layer] = await Promise.all([
    pushBlob('config.v1+json', Buffer.from(JSON.stringify(image))),
    pushBlob('layer.v1.tar+gzip', gzipSync(EMPTY_TAR)),
  ]);
  const manifest = { schemaVersion: 2, mediaType: OCI_MANIFEST, config, layers: [layer] };
  await send('PUT', `${root}manifests/${BASE.tag}`, JSON.stringify(manifest), OCI_MANIFEST);
}

async function send(method: string, url: string, body?: Buffer | string, type = 'application/octet-stream') {
  const response = await fetch(url, { method, body, headers: { 'content-type': type } });
  const text = await response.text();
  if (!response.ok) throw new Error(`${method} ${url} answered ${response.status}: ${text}`);
  return response;
}
