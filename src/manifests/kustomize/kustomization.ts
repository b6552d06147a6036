import { statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { isRecord } from '../../system/data.js';
import { readDocuments } from '../../system/yaml/read.js';
import { kustomizationIn } from '../sources/find-files.js';
import { openText } from '../sources/text-file.js';

/** Every local file that a kustomization is made from, by absolute path, and the fields that any of its layers uses. */
export type Layers = { files: Set<string>; fields: Set<string> };

const PLUGINS = ['transformers', 'generators', 'validators'];
const LAYERS = ['resources', 'bases', 'components', ...PLUGINS];

export function readFields(absolute: string, dir: string): Record<string, unknown> {
  const [fields] = valuesIn(absolute, dir);
  return isRecord(fields) ? fields : {};
}

/** Any text in a kustomization that names a file counts, so that no field of any version of kustomize is missed. */
export function layersOf(top: string, dir: string): Layers {
  const layers: Layers = { files: new Set(), fields: new Set() };
  const visit = (kustomization: string) => {
    if (layers.files.has(kustomization)) return;
    layers.files.add(kustomization);
    const root = dirname(kustomization);
    const take = (value: unknown, field: string) => {
      for (const text of textsIn(value)) {
        // A generator's file may be written as `key=path`.
        for (const path of new Set([text, text.slice(text.indexOf('=') + 1)].map((name) => resolve(root, name)))) {
          const kind = kindOf(path);
          const next = kind === 'folder' && LAYERS.includes(field) && kustomizationIn(path);
          if (next) visit(next);
          if (kind !== 'file' || layers.files.has(path)) continue;
          layers.files.add(path);
          if (PLUGINS.includes(field)) take(valuesIn(path, dir), '');
        }
      }
    };
    const fields = readFields(kustomization, dir);
    for (const [field, value] of Object.entries(fields)) {
      layers.fields.add(field);
      take(value, field);
    }
    const charts = join(root, textsIn(Object(fields.helmGlobals).chartHome)[0] ?? 'charts');
    if (fields.helmCharts && kindOf(charts)) layers.files.add(charts);
  };
  visit(top);
  return layers;
}

function valuesIn(absolute: string, dir: string): unknown[] {
  const { text, file } = openText(absolute, dir);
  return readDocuments(text, file).map(({ value }) => value);
}

export function textsIn(value: unknown): string[] {
  if (typeof value === 'string') return value && !value.includes('\n') ? [value] : [];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(textsIn) : [];
}

function kindOf(path: string): 'file' | 'folder' | undefined {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats?.isDirectory() ? 'folder' : stats?.isFile() ? 'file' : undefined;
  } catch {
    // Most texts are no paths at all.
    return undefined;
  }
}

/** The repository that the `images:` of a kustomization and its bases make of `repository`, as written in a base. */
export function renamedBy(top: string, dir: string, repository: string): string {
  const kustomizations = [...layersOf(top, dir).files].filter((file) => kustomizationIn(dirname(file)) === file);
  const entries = kustomizations.toReversed().flatMap((file) => [readFields(file, dir).images].flat());
  return entries.reduce<string>(
    (name, entry) => (isRecord(entry) && entry.name === name && entry.newName ? String(entry.newName) : name),
    repository,
  );
}
