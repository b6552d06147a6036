import { createHash } from 'node:crypto';
import { createServer, request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { gunzipSync, gzipSync } from 'node:zlib';
import { Header } from 'tar/header';
import { Parser } from 'tar/parse';
import { onTestFinished } from 'vitest';
import { listen } from '../../sandbox/listen.js';
import { startRegistry } from '../../sandbox/registry/server.js';
import { loadProject } from '../../src/config/load.js';
import { openSource } from '../../src/git/source.js';
import { describeBytes, jsonContent, OCI } from '../../src/image/registry/formats.js';
import { openRegistries } from '../../src/image/registry/repository.js';
import { repository } from '../support/repository.js';

export const client = (name) => openRegistries({ insecure: [] }).repository(name);

/** A server for this test alone. Resolves to its host. */
export async function serve(handler) {
  const server = createServer(handler);
  onTestFinished(() => server.close().closeAllConnections());
  return `127.0.0.1:${await listen(server)}`;
}

/** A registry that notes its requests. `intercept` answers one itself by returning something. */
export async function watchedRegistry(options = {}) {
  const inner = await startRegistry(options);
  onTestFinished(() => inner.close());
  const registry = {
    inner: inner.host,
    host: '',
    requests: [],
    intercept: (_incoming, _response) => undefined,
    writes: () => registry.requests.filter((line) => !/^(GET|HEAD) /.test(line)),
  };
  registry.host = await serve((incoming, response) => {
    const { method, url, headers } = incoming;
    registry.requests.push(`${method} ${url}`);
    if (registry.intercept(incoming, response)) return;
    const forwarded = request(`http://${inner.host}${url}`, { method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    incoming.pipe(forwarded.on('error', () => response.destroy()));
  });
  return registry;
}

export function shipYaml(settings) {
  return JSON.stringify({ name: 'shop', environments: { live: { manifests: 'deploy' } }, ...settings });
}

export function checkout(settings, files = {}) {
  return repository({
    'ship.yaml': shipYaml(settings),
    'deploy/app.yaml': 'kind: A\n',
    'app/main.js': 'one',
    ...files,
  });
}

/** Runs tasks in order with new clients, as one process of ship would. */
export async function runTasks(repo, tasks, { dry = false, images = {}, allowDirty = false, steps = tasks } = {}) {
  const project = await loadProject({ config: repo.path('ship.yaml') });
  const registries = openRegistries({ insecure: [] });
  const source = await openSource(repo.dir);
  const result = { values: {}, planned: {}, warnings: [], logs: [], progress: [] };
  const context = {
    project,
    access: new Set(steps.flatMap(({ roles }) => roles.access)),
    intent: { action: 'deploy' },
    options: { images, allowDirty },
    source: async () => source,
    signal: new AbortController().signal,
    progress: (text) => result.progress.push(text),
    log: (line) => result.logs.push(line),
    warn: (message) => result.warnings.push(message),
  };
  for (const task of tasks) {
    const planned = await task.plan(result.values, { ...context, registries: registries.readOnly() });
    const plan = JSON.parse(JSON.stringify(planned.plan));
    result.planned[task.name] = planned;
    const outputs = dry || planned.skip ? planned.predicted : await task.run(plan, { ...context, registries });
    Object.assign(result.values, outputs);
  }
  const finish = () => Promise.all(tasks.map((task) => task.whenFinal?.(result.values, { ...context, registries })));
  return { ...result, finish, image: result.values.images?.[0] };
}

/** Text or bytes are a file's content; an object is a header's fields. */
export function tarOf(files) {
  const parts = Object.entries(files).flatMap(([path, value]) => {
    const isFile = typeof value === 'string' || Buffer.isBuffer(value);
    const body = Buffer.from(isFile ? value : '');
    const block = Buffer.alloc(512);
    const fields = isFile ? { type: 'File' } : value;
    new Header({ path, mode: 0o644, size: body.length, mtime: new Date(0), ...fields }).encode(block);
    return [block, body, Buffer.alloc((512 - (body.length % 512)) % 512)];
  });
  return Buffer.concat([...parts, Buffer.alloc(1024)]);
}

export const contentOf = (bytes, type = OCI.layer) => ({
  descriptor: describeBytes(type, bytes),
  open: () => [bytes],
});

export async function pushImage(name, tag, layers, settings = {}, layerType = OCI.layer) {
  const target = client(name);
  const tars = layers.map(tarOf);
  const blobs = tars.map((tar) => contentOf(gzipSync(tar), layerType));
  const rootfs = {
    type: 'layers',
    diff_ids: tars.map((tar) => `sha256:${createHash('sha256').update(tar).digest('hex')}`),
  };
  const config = jsonContent(OCI.config, { os: 'linux', architecture: 'amd64', rootfs, ...settings });
  await Promise.all([config, ...blobs].map((blob) => target.putBlob(blob, {})));
  return target.putManifest({ config: config.descriptor, layers: blobs.map((blob) => blob.descriptor) }, tag, {});
}

/** An image's manifest, its configuration, and the entries of one layer: by default the top one. */
export async function inspect({ repository: name, digest }, layer = -1) {
  const from = client(name);
  const { content: manifest } = await from.manifest(digest, {});
  const entries = {};
  const onReadEntry = (entry) => {
    const { mode, linkpath } = entry;
    entries[entry.path] = { mode, linkpath, text: '' };
    entry.on('data', (chunk) => {
      entries[entry.path].text += chunk;
    });
  };
  new Parser({ onReadEntry }).end(gunzipSync(await buffer(from.blob(manifest.layers.at(layer), {}))));
  return { manifest, entries, settings: JSON.parse(await from.document(manifest.config, {})) };
}

export const failing = (reason, rest = {}) => ({ failure: { reason, ...rest } });

/** A project with one `layers` image, and a registry of its own. */
export async function layered(layers = {}, files = {}, settings = {}, image = {}) {
  const registry = await watchedRegistry();
  const made = {
    base: 'scratch',
    copy: { app: '/app' },
    ...(typeof layers === 'function' ? layers(registry) : layers),
  };
  const images = [{ repository: `${registry.host}/app`, build: { layers: made }, ...image }];
  return { registry, repo: await checkout({ images, ...settings }, files) };
}
