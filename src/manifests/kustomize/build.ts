import { writeFileSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import type { KustomizeSettings, ManifestVariables } from '../../config/project.js';
import type { KubeObject } from '../../kubernetes/objects/object.js';
import type { Call } from '../../system/logger.js';
import { scratchFolder } from '../../system/paths.js';
import { findProgram, runProgram } from '../../system/process.js';
import { readValue } from '../../system/yaml/read.js';
import { helmHome } from '../chart/helm.js';
import type { Manifest } from '../manifest.js';
import { readObjects } from '../objects.js';
import { shownFrom } from '../sources/find-files.js';
import { lineFinder, programErrorOf, refusalOf } from '../sources/rendering.js';
import { ScratchCopy } from '../sources/scratch-copy.js';
import { type Layers, readFields } from './kustomization.js';

/** `top` is the absolute path of the kustomization file, and `dir` the folder that files are named from. */
export type Kustomization = Call & {
  top: string;
  dir: string;
  layers: Layers;
  keepEncrypted: boolean;
  inflates: boolean;
  variables?: ManifestVariables;
} & KustomizeSettings;

const SETTINGS = [
  [/is not in or below/, 'loadRestrictor: none'],
  [/--enable-helm/, 'enableHelm: true'],
] as const;
const ORIGIN = 'config.kubernetes.io/origin';

/** The objects, as they would be with `pending` (text by absolute path) in place of the files. */
export async function build(kustomization: Kustomization, pending = new Map<string, string>()): Promise<Manifest[]> {
  const { top, dir, layers, signal, keepEncrypted, inflates, loadRestrictor, variables } = kustomization;
  const file = shownFrom(dir, top);
  const wrapper = scratchFolder('kustomize');
  // kustomize downloads charts into the folder that names them.
  let folder = dirname(top);
  const replica = pending.size > 0 || inflates || isAbsolute(relative(wrapper, folder)) ? new ScratchCopy() : undefined;
  if (replica) {
    for (const path of layers.files) if (!pending.has(path)) replica.copy(path);
    for (const [path, text] of pending) replica.write(path, text);
    folder = replica.pathOf(folder);
  }

  // A layer of ship's own asks for the origins. It repeats the fields that count only at the top.
  const { kind, sortOptions, buildMetadata } = readFields(top, dir);
  const asked = Array.isArray(buildMetadata) ? buildMetadata : [];
  const layer = {
    [kind === 'Component' ? 'components' : 'resources']: [shownFrom(wrapper, folder)],
    buildMetadata: [...new Set([...asked, 'originAnnotations'])],
    sortOptions,
  };
  // Origins that the user asked for must not start at ship's layer.
  const target = asked.length > 0 ? folder : wrapper;
  writeFileSync(join(wrapper, 'kustomization.yaml'), JSON.stringify(layer));

  const command = (await findProgram('kustomize')) ? ['kustomize', 'build'] : ['kubectl', 'kustomize'];
  const flags = [
    ...(inflates ? ['--enable-helm'] : []),
    ...(loadRestrictor === 'none' ? ['--load-restrictor=LoadRestrictionsNone'] : []),
  ];
  const run = (path: string) =>
    runProgram([...command, path, ...flags], {
      signal,
      env: inflates ? helmHome() : undefined,
      install: 'Install kustomize or kubectl, to render a kustomization.',
    });
  const text = await run(target)
    // Without ship's layer, the message is about the user's files alone.
    .catch(() => run(folder))
    .catch((error: unknown) => {
      const shown = shownFrom(dir, dirname(top));
      const [, setting] = SETTINGS.find(([said]) => said.test(programErrorOf(error)?.message ?? '')) ?? [];
      const remedy = setting
        ? `To allow that, write in ship.yaml: manifests: { kustomize: ${shown}, ${setting} }`
        : `Fix it until "${[...command, shown, ...flags].join(' ')}" works.`;
      throw refusalOf(error, file, remedy);
    })
    // It may hold decrypted files.
    .finally(() => replica?.remove());

  const lineIn = lineFinder();
  return readObjects(text, `output of ${file}`, { keepEncrypted, variables }).map(
    ({ manifest: { object: marked } }) => {
      const { path, configuredIn, repo } = Object(readValue(marked.metadata.annotations?.[ORIGIN] ?? '', file));
      const object = asked.includes('originAnnotations') ? marked : withoutOrigin(marked);
      const origin: unknown = repo ? undefined : (path ?? configuredIn);
      if (typeof origin !== 'string') return { object, file };
      const absolute = resolve(dirname(top), relative(folder, resolve(target, origin)));
      return { object, file: shownFrom(dir, absolute), line: lineIn(absolute, object) };
    },
  );
}

function withoutOrigin(object: KubeObject): KubeObject {
  const { annotations: { [ORIGIN]: _origin, ...annotations } = {}, ...metadata } = object.metadata;
  return { ...object, metadata: Object.keys(annotations).length > 0 ? { ...metadata, annotations } : metadata };
}
