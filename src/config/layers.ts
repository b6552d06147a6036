import { isRecord, type Path, valueAt } from '../system/data.js';
import type { ConfigDocument } from './document.js';

/** A map that stands at `at` in a file. */
export type Layer = { document: ConfigDocument; at: Path; value: unknown };

/** The part of a file at `at`, without the keys that belong to something else. */
export function layerAt(document: ConfigDocument, at: Path, without: readonly string[] = []): Layer {
  const value = valueAt(document.value, at) ?? {};
  const kept = isRecord(value) && Object.entries(value).filter(([key]) => !without.includes(key));
  return { document, at, value: kept ? Object.fromEntries(kept) : value };
}

/** The layers as one document, in which the later wins. An error has the line of its value, or else that of `home`. */
export function layered(layers: Layer[], home: Layer, names: Record<string, string | undefined>): ConfigDocument {
  const layerOf = (path: Path): Layer =>
    path.length === 0
      ? home
      : (layers.findLast(({ value }) => valueAt(value, path) != null) ?? layerOf(path.slice(0, -1)));
  const origin = (path: Path) => [...layerOf(path).at, ...path];
  const all = layers.reduce<unknown>((earlier, { value }) => merged(earlier, value, []), {});
  return {
    value: filled(all, names),
    origin,
    error: (path, message, remedy) => layerOf(path).document.error(origin(path), message, remedy),
  };
}

// Maps in which one key chooses the form, so that two forms cannot be merged.
function formsAt([key, ...below]: Path): string[] {
  if (key === 'manifests' && below.length === 0) return ['chart', 'command', 'kustomize'];
  if (key === 'build' && below.length === 0) return ['layers', 'command'];
  return key === 'secrets' && below.length === 2 ? ['env', 'file', 'run'] : [];
}

function merged(earlier: unknown, later: unknown, path: Path): unknown {
  if (!isRecord(earlier) || !isRecord(later)) return later ?? earlier;
  const formOf = (value: Record<string, unknown>) =>
    formsAt(path).find((key) => value[key] != null) ?? (path.join() === 'build' ? 'dockerfile' : undefined);
  if (new Set([formOf(earlier), formOf(later)].filter(Boolean)).size > 1) return later;
  const keys = Object.keys({ ...earlier, ...later });
  return Object.fromEntries(keys.map((key) => [key, merged(earlier[key], later[key], [...path, key])]));
}

/** Fills in each `{name}`, in keys too. `${name}` and `{{name}}` are other programs'. */
export function filled(value: unknown, names: Record<string, string | undefined>): unknown {
  const fill = (text: string) =>
    text.replace(
      /(?<![${])\{([a-z]+)\}/g,
      (whole, name: string) => (Object.hasOwn(names, name) && names[name]) || whole,
    );
  if (Array.isArray(value)) return value.map((item) => filled(item, names));
  if (isRecord(value))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [fill(key), filled(item, names)]));
  return typeof value === 'string' ? fill(value) : value;
}
