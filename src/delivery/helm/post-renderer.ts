import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import type { KubeObject } from '../../kubernetes/objects/object.js';
import { contentOf, sameContent } from '../../kubernetes/objects/server-set.js';
import { mapDocuments, standIn } from '../../manifests/chart/amendments.js';
import { readOutput } from '../../manifests/chart/output.js';
import type { Additions } from '../../manifests/helm-input.js';
import { toYaml } from '../../manifests/print.js';
import { isSecret } from '../../manifests/secrets.js';
import { canonicalJson } from '../../system/data.js';
import { scratchFolder } from '../../system/paths.js';

// Helm 4 notes each object's template in this, and takes it off again.
const TEMPLATE = 'postrenderer.helm.sh/postrender-filename';

// An answer that does not end in the token is cut short, and Helm would delete what it lacks.
const RELAY = `const [port, token] = process.env.SHIP_RELAY.split(' ');
const socket = require('node:net').connect(port, '127.0.0.1');
socket.write(token);
process.stdin.pipe(socket);
require('node:stream/consumers').text(socket).then((text) => {
  if (text.endsWith(token)) process.stdout.write(text.slice(0, -token.length));
  else process.exitCode = 1;
});
`;

/** Helm 4 takes a post-renderer only as a plugin. */
const PLUGIN = `apiVersion: v1
name: ship
version: 1.0.0
type: postrenderer/v1
runtime: subprocess
runtimeConfig:
  platformCommand: [{ command: $SHIP_NODE, args: [$HELM_PLUGIN_DIR/relay.cjs] }]
`;

export type PostRenderer = { args: string[]; env: Record<string, string>; close(): void };

/** Has Helm pass what it renders through `change`, in this process, so that no Secret is written to a file. */
export async function startPostRenderer(major: number, change: (manifest: string) => string): Promise<PostRenderer> {
  const token = randomUUID();
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    const chunks: Buffer[] = [];
    socket.unref().on('error', () => {});
    socket.on('data', (chunk: Buffer) => chunks.push(chunk));
    socket.on('end', () => {
      const text = Buffer.concat(chunks).toString();
      socket.end(text.startsWith(token) ? change(text.slice(token.length)) + token : '');
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const plugins = scratchFolder('post-renderer');
  const script = join(plugins, 'ship', 'relay.cjs');
  mkdirSync(join(plugins, 'ship'));
  writeFileSync(script, RELAY);
  writeFileSync(join(plugins, 'ship', 'plugin.yaml'), PLUGIN);
  const env = { SHIP_RELAY: `${(server.address() as AddressInfo).port} ${token}` };
  const close = () => void server.close();
  return major > 3
    ? { args: ['--post-renderer=ship'], env: { ...env, HELM_PLUGINS: plugins, SHIP_NODE: process.execPath }, close }
    : { args: [`--post-renderer=${process.execPath}`, `--post-renderer-args=${script}`], env, close };
}

/** `manifest` with each object as `amend` gives it. `rendered` are the release's objects before that. */
export function postRender(
  manifest: string,
  rendered: KubeObject[],
  amend: (object: KubeObject) => KubeObject,
  { secrets, annotate }: Additions = { secrets: [], annotate: (object) => object },
): string {
  // On the way here, Helm 4 cuts the line break off a text that ends a document.
  const whole = new Map(rendered.map((object) => [withoutLastBreaks(object), object]));
  // Helm 3 writes in this order, and a new pod must find the new Secret.
  const added = secrets.map((secret) => `---\n${toYaml([secret])}`).join('');
  return mapDocuments(added ? `${added}${manifest.replace(/^(---\n)?/, '---\n')}` : manifest, (document) => {
    const [first, ...more] = objectsIn(document);
    if (!first) return document;
    const { [TEMPLATE]: template, ...annotations } = first.metadata.annotations ?? {};
    const given = template ? [withAnnotations(first, annotations)] : [first, ...more];
    const originals = given.map(annotate).map((object) => whole.get(withoutLastBreaks(object)) ?? object);
    const amended = originals.map(amend);
    if (amended.every((object, index) => sameContent(object, given[index]))) return document;
    const marked = (object: KubeObject) =>
      template ? withAnnotations(object, { ...object.metadata.annotations, [TEMPLATE]: template }) : object;
    return standIn(toYaml(originals), amended.map(marked));
  });
}

/** What ship cannot read, such as a test hook with no name, is Helm's to judge. */
function objectsIn(document: string): KubeObject[] {
  try {
    return readOutput(document, { shown: '.' }).map(({ object }) => object);
  } catch {
    return [];
  }
}

function withAnnotations(object: KubeObject, annotations: Record<string, string>): KubeObject {
  const { annotations: _before, ...metadata } = object.metadata;
  return { ...object, metadata: Object.keys(annotations).length > 0 ? { ...metadata, annotations } : metadata };
}

function withoutLastBreaks(object: KubeObject): string {
  const decoded = ([key, value]: [string, unknown]) => [key, Buffer.from(String(value), 'base64').toString('latin1')];
  const data = isSecret(object) ? Object.fromEntries(Object.entries(object.data ?? {}).map(decoded)) : object.data;
  return canonicalJson({ ...contentOf(object), data }).replace(/(\\n)+"/g, '"');
}
