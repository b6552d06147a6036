import { isRecord, valueAt } from '../system/data.js';
import { chooseFrom } from '../system/nearest.js';
import { interpret } from './check.js';
import type { ConfigDocument } from './document.js';
import { NAME_PATTERN, NAME_REMEDY } from './names.js';
import { MOST_RELEASES, RELEASE_KEYS, releaseSchema } from './project-schema.js';

/** An entry of `releases`. `needs` holds all that it needs, also through others. */
export type ReleaseEntry = { name: string; needs: string[]; project?: string; absentIn: string[] };

/** The file's releases, each after those that it needs. Empty where it has none. */
export function readReleases(document: ConfigDocument, environments: string[]): ReleaseEntry[] {
  const all = valueAt(document.value, ['releases']);
  if (!isRecord(all)) return [];
  const names = Object.keys(all);
  if (names.length === 0) throw document.error(['releases'], 'releases is empty', 'Add one, or leave the key out.');
  if (names.length > MOST_RELEASES)
    throw document.error(['releases'], `there are more than ${MOST_RELEASES} releases`, 'Split the project.');

  const read = new Map<string, ReleaseEntry>();
  function visit(name: string, via: string[]): ReleaseEntry {
    const { needs, ...entry } = readEntry(document, name, environments);
    const below = needs.flatMap((other, index) => {
      const at = ['releases', name, 'needs', index];
      const way = [...via, name];
      if (!names.includes(other))
        throw document.error(at, `${name} needs "${other}", which is no release`, chooseFrom(other, names));
      if (way.includes(other)) {
        const circle = [...way.slice(way.indexOf(other)), other].join(' needs ');
        throw document.error(at, `the releases need each other in a circle: ${circle}`, 'Remove one of these needs.');
      }
      return [...(read.get(other) ?? visit(other, way)).needs, other];
    });
    const release = { ...entry, needs: [...new Set(below)] };
    read.set(name, release);
    return release;
  }
  for (const name of names) if (!read.has(name)) visit(name, []);
  return [...read.values()];
}

function readEntry(document: ConfigDocument, name: string, known: string[]): ReleaseEntry {
  const at = ['releases', name];
  if (!NAME_PATTERN.test(name)) throw document.error(at, `"${name}" cannot be a release's name`, NAME_REMEDY);
  const written = valueAt(document.value, at) ?? {};
  // Variables elsewhere in it are read only for the environment in use.
  const blank = (key: string, value: unknown) => (key === 'needs' || key === 'project' ? value : blanked(value));
  const value = isRecord(written)
    ? Object.fromEntries(Object.entries(written).map(([key, item]) => [key, blank(key, item)]))
    : written;
  const { needs, project, images, environments } = interpret(releaseSchema, document, { value, at });
  const unknown = Object.keys(environments).find((one) => !known.includes(one));
  if (unknown !== undefined)
    throw document.error(
      [...at, 'environments', unknown],
      `there is no environment "${unknown}"`,
      chooseFrom(unknown, known),
    );
  if (project && images)
    throw document.error([...at, 'images'], `the images of ${name} are those of ${project}`, 'List them there.');
  const absentIn = Object.entries(environments).flatMap(([key, entry]) => (entry === false ? key : []));
  return { name, needs, project, absentIn };
}

/** The same shape, with no text in it. */
function blanked(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(blanked);
  if (isRecord(value)) return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, blanked(item)]));
  return typeof value === 'string' ? '' : value;
}

export const OWN_KEYS = Object.keys(RELEASE_KEYS);
