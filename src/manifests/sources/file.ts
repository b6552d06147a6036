import { readFileSync } from 'node:fs';
import { ShipError } from '../../failure/error.js';
import { valueAt } from '../../objects/object.js';
import { decode } from '../../yaml/decode.js';
import type { Manifest } from '../manifest.js';
import { type Found, objectFrom, readObjects } from '../objects.js';
import { type FoundFile, reading } from './find-files.js';
import type { Rendered, Setting, Written } from './source.js';

/** A plain YAML or JSON file. */
export function renderFile({ file, path, absolute }: FoundFile): Rendered {
  const { text, encoding } = decode(
    reading(file, () => readFileSync(absolute)),
    file,
  );
  const found = readObjects(text, file);

  async function write(settings: Setting[]): Promise<Written> {
    if (encoding !== 'utf-8')
      throw new ShipError({
        reason: 'CannotEdit',
        message: 'The file is UTF-16, which Git treats as binary and ship does not edit',
        remedy: 'Save it as UTF-8.',
        file,
      });
    const { editText } = await import('../../yaml/edit.js');
    const places = new Map<Manifest, Found>(found.map((place) => [place.manifest, place]));
    const edits = settings.flatMap(({ manifest, path: within, value, of }) => {
      const place = places.get(manifest);
      // Whoever anchors an image means its aliases to move with it. A checksum belongs to one workload.
      return place
        ? { document: place.document, path: [...place.path, ...within], value, followAliases: of === 'image' }
        : [];
    });
    const { text: after, values } = editText(text, edits, file);
    const changed = found.filter(({ document }) => values.has(document));
    return {
      edits: after === text ? [] : [{ path, before: text, after }],
      objects: new Map(
        changed.map(({ manifest, document, path: at }) => {
          const { apiVersion, kind } = manifest.object;
          return [manifest, objectFrom(valueAt(values.get(document), at), { apiVersion, kind }, manifest)];
        }),
      ),
    };
  }
  return { manifests: found.map(({ manifest }) => manifest), files: [path], write };
}
