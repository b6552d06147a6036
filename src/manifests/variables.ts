import type { ManifestVariables } from '../config/project.js';
import { VARIABLE } from '../config/variables.js';
import { splitReference } from '../image/image.js';
import { nameOf } from '../kubernetes/objects/object.js';
import { isRecord, type Path } from '../system/data.js';
import { someOf } from '../system/quantities.js';
import type { Manifest } from './manifest.js';

// The parsed value no longer tells whether it stood in quotes, so its place does.
const TEXT_FIELD = /^(value|labels|matchLabels|annotations|selector|nodeSelector|data|stringData|args|command)$/;
const NUMBER_FIELD = /(^(replicas|replicaCount|port|number)|Replicas|Port|Seconds)$/;
const SCRIPT_FIELD = /^(command|args|script)$/;

/** Puts the listed variables into every text of `value`. Any other `${NAME}` stays. */
export function fill<Value>(value: Value, variables: ManifestVariables = {}): Value {
  const walk = (part: unknown, path: Path): unknown => {
    if (typeof part === 'string') return part.includes('${') ? fillText(part, path, variables) : part;
    if (Array.isArray(part)) return part.map((item) => walk(item, path));
    if (!isRecord(part)) return part;
    return Object.fromEntries(Object.entries(part).map(([key, item]) => [key, walk(item, [...path.slice(-1), key])]));
  };
  return Object.keys(variables).length > 0 ? (walk(value, []) as Value) : value;
}

function fillText(text: string, path: Path, variables: ManifestVariables): ManifestVariables[string] {
  let alone: ManifestVariables[string] | undefined;
  const filled = text.replace(VARIABLE, (whole, escaped: string, name: string, fallback: string | undefined) => {
    if (!Object.hasOwn(variables, name)) return whole;
    if (escaped) return whole.slice(1);
    const value = variables[name] === '' ? (fallback ?? '') : variables[name];
    if (whole === text) alone = value;
    return String(value);
  });
  if (alone === undefined || path.some((key) => TEXT_FIELD.test(String(key)))) return filled;
  return NUMBER_FIELD.test(String(path.at(-1))) && /^\d{1,15}$/.test(filled) ? Number(filled) : alone;
}

/** What to write in place of `written` for it to become `wanted`, with its variables kept. Unchanged where that cannot be. */
export function keepingVariables(written: unknown, wanted: string, variables?: ManifestVariables): string {
  if (typeof written !== 'string' || fill(written, variables) === written) return wanted;
  const { repository } = splitReference(written.replace(VARIABLE, (whole) => 'x'.repeat(whole.length)));
  const [start, version] = [written.slice(0, repository.length), written.slice(repository.length)];
  const own = splitReference(wanted).repository;
  return fill(start, variables) === own && fill(version, variables) === version
    ? start + wanted.slice(own.length)
    : written;
}

/** A warning for each name that is not listed and stands in a single word, such as a host, an image or a name. */
export function unlistedVariables(manifests: Manifest[], variables: ManifestVariables): string[] {
  const users = new Map<string, Set<string>>();
  const walk = (part: unknown, owner: string): void => {
    if (typeof part === 'object' && part !== null) {
      for (const [key, item] of Object.entries(part)) if (!SCRIPT_FIELD.test(key)) walk(item, owner);
    } else if (typeof part === 'string' && part.includes('${') && !/\s/.test(part)) {
      for (const [, escaped, name = ''] of part.matchAll(VARIABLE))
        if (!escaped && name === name.toUpperCase() && !Object.hasOwn(variables, name))
          users.set(name, (users.get(name) ?? new Set()).add(owner));
    }
  };
  for (const { object } of manifests) if (object.kind !== 'CustomResourceDefinition') walk(object, nameOf(object));
  return [...users].map(
    ([name, owners]) =>
      `\${${name}} in ${someOf([...owners])} is not filled in. List it in ship.yaml, as in variables: { ${name}: "\${${name}}" }`,
  );
}
