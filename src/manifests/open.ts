import { realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import type { ManifestSource } from '../config/project.js';
import { UsageError } from '../system/errors.js';
import { checkCount } from './objects.js';
import { renderCommand } from './sources/command.js';
import { renderFile } from './sources/file.js';
import { findFiles, packageAt, reading } from './sources/find-files.js';
import type { Rendered, Surroundings } from './sources/source.js';
import { unlistedVariables } from './variables.js';

export type RenderInput = Surroundings & { sources: ManifestSource[] };

/** Renders every source, in order. A file that several of them reach counts once. */
export async function openSources(input: RenderInput): Promise<Rendered[]> {
  const byPath = new Map<string, Rendered>();
  const all = new Set<Rendered>();
  let objects = 0;
  const keep = (rendered: Rendered) => {
    all.add(rendered);
    objects += rendered.manifests.length;
    checkCount(objects, rendered.manifests[0]?.file);
    return rendered;
  };

  const open = async (source: ManifestSource): Promise<Rendered[]> => {
    if (source.source === 'chart') return [keep(await (await import('./chart/source.js')).renderChart(source, input))];
    if (source.source === 'command') return [keep(await renderCommand(source.command, input))];
    const { kustomization, chart } = packageAt(resolve(input.dir, source.path));
    if (chart) return open({ source: 'chart', chart, values: [], set: {} });
    if (kustomization) {
      const { renderKustomization } = await import('./kustomize/source.js');
      const dir = reading('.', () => realpathSync(input.dir));
      const rendered =
        byPath.get(kustomization) ?? keep(await renderKustomization(kustomization, { ...input, dir }, source));
      byPath.set(kustomization, rendered);
      return [rendered];
    }
    const files: Rendered[] = [];
    for (const found of findFiles(source.path, input.dir)) {
      const rendered = byPath.get(found.path) ?? keep(await renderFile(found, input));
      byPath.set(found.path, rendered);
      files.push(rendered);
    }
    return files;
  };

  for (const source of input.sources) {
    input.signal?.throwIfAborted();
    // An empty release would have everything pruned.
    if ((await open(source)).every(({ manifests }) => manifests.length === 0)) throw empty(source);
  }
  const manifests = [...all].flatMap((rendered) => rendered.manifests);
  if (input.variables) for (const warning of unlistedVariables(manifests, input.variables)) input.warn?.(warning);
  return [...all];
}

function empty(source: ManifestSource): UsageError {
  if (source.source === 'chart')
    return new UsageError({
      reason: 'NoManifests',
      message: 'The chart renders no Kubernetes objects',
      remedy: 'Check that its values enable something.',
    });
  const file = source.source === 'path' ? source.path : undefined;
  return new UsageError({
    reason: 'NoManifests',
    message: file ? `${file} holds no Kubernetes objects` : 'The manifests command printed no Kubernetes objects',
    remedy: file
      ? 'Name a manifest, or a folder of .yaml, .yml or .json files.'
      : 'Have it print them to standard output.',
    file,
  });
}
