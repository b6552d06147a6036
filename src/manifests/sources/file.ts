import { contentHash, valueAt } from '../../system/data.js';
import { hasAnchors } from '../../system/yaml/split.js';
import type { Manifest } from '../manifest.js';
import { type Found, objectFrom, readObjects } from '../objects.js';
import { decrypt, isEncrypted } from '../sops.js';
import { fill, keepingVariables } from '../variables.js';
import type { FoundFile } from './find-files.js';
import {
  cannotEdit,
  isChange,
  onlyCommits,
  type Rendered,
  type Setting,
  type Surroundings,
  type Written,
} from './source.js';
import { editOf, readText, type TextFile } from './text-file.js';

/** A plain YAML or JSON file. */
export async function renderFile(location: FoundFile, surroundings: Surroundings): Promise<Rendered> {
  const opened = readText(location);
  if (isEncrypted(opened.text)) return renderEncrypted(opened, surroundings);
  const { file, path, text } = opened;
  const { variables } = surroundings;
  const found = readObjects(text, file, { variables });

  async function write(settings: Setting[]): Promise<Written> {
    const places = new Map<Manifest, Found>(found.map((place) => [place.manifest, place]));
    const edits = settings.filter(isChange).flatMap(({ manifest, path: within, value: wanted, of }) => {
      const place = places.get(manifest);
      if (!place) return [];
      const { document } = place;
      const at = [...place.path, ...within];
      const written = valueAt(document.value, at);
      const value = keepingVariables(written, wanted, variables);
      // Whoever anchors an image means its aliases to move with it. A checksum belongs to one workload.
      return value === written ? [] : { document, path: at, value, followAliases: of !== 'checksum' };
    });
    if (edits.length === 0) return { edits: [], objects: new Map() };
    const { editText } = await import('../yaml/edit.js');
    const { text: after, values } = editText(text, edits, file);
    const changed = found.filter(({ document }) => values.has(document));
    return {
      edits: editOf(opened, after),
      objects: new Map(
        changed.map(({ manifest, document, path: at }) => {
          const { apiVersion, kind } = manifest.object;
          return [
            manifest,
            objectFrom(fill(valueAt(values.get(document), at), variables), { apiVersion, kind }, manifest),
          ];
        }),
      ),
    };
  }
  const manifests = found.map(({ manifest }) => manifest);
  async function asInGit() {
    const written = readObjects(text, file);
    return new Map(manifests.map((manifest, index) => [manifest, (written[index]?.manifest ?? manifest).object]));
  }
  const isFilled = fill(text, variables) !== text;
  return { manifests, files: [path], write, echoes: hasAnchors(text), asInGit: isFilled ? asInGit : undefined };
}

async function renderEncrypted(opened: TextFile, surroundings: Surroundings): Promise<Rendered> {
  const { file, path, text } = opened;
  const found = onlyCommits(surroundings)
    ? readObjects(text, file, { keepEncrypted: true, variables: surroundings.variables })
    : readObjects(await decrypt(opened, surroundings), file, { variables: surroundings.variables });
  const manifests = found.map(({ manifest }) => manifest);
  const ciphertext = contentHash(text.match(/ENC\[AES256_GCM,[^\]]*\]/g));
  return {
    manifests,
    files: [path],
    asInGit: async () =>
      new Map(manifests.map((manifest) => [manifest, { ...manifest.object, data: { ciphertext }, binaryData: {} }])),
    async write(settings) {
      if (!settings.some(isChange)) return { edits: [], objects: new Map() };
      throw cannotEdit(
        file,
        'The file is encrypted with SOPS, so an edit would break it',
        'Move its workloads to a plain file.',
      );
    },
  };
}
