import type { FileEdit } from '../../git/repositories.js';
import type { Path } from '../../objects/object.js';
import { withValue } from '../../yaml/with-value.js';
import type { Manifest } from '../manifest.js';

/** A value that one of a source's manifests is to have. */
export type Setting = { manifest: Manifest; path: Path; value: string; of: 'image' | 'checksum' };

/** `objects` holds those that now render differently. */
export type Written = { edits: FileEdit[]; objects: Map<Manifest, Manifest['object']> };

/** One thing that was rendered: a file, or a command's output. Each kind of source gives these, and nothing else. */
export interface Rendered {
  manifests: Manifest[];
  /** The files that they are made from, as in `FileEdit`. Absent where they can hold what is in no file. */
  files?: string[];
  /** The edits, made in memory, after which the source renders with `settings`. Absent where there is no file to edit. */
  write?(settings: Setting[]): Promise<Written>;
}

/** What `settings` do to the objects themselves, on top of `objects`. */
export function setInMemory(settings: Setting[], objects: Written['objects'] = new Map()): Written['objects'] {
  const result = new Map(objects);
  for (const { manifest, path, value } of settings)
    result.set(manifest, withValue(result.get(manifest) ?? manifest.object, path, value));
  return result;
}
