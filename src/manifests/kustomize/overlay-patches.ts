import { groupOf, type KubeObject } from '../../kubernetes/objects/object.js';
import { contentHash, isRecord, type Path, valueAt, withValue } from '../../system/data.js';
import { readDocuments, readValue } from '../../system/yaml/read.js';
import { writeYaml } from '../../system/yaml/write.js';
import { cannotEdit } from '../sources/source.js';
import { entryFor, type Move, renders, withoutEmpty } from './overlay-images.js';

export const PATCH_FILE = 'ship-patches.yaml';
const HEADER = '# Written by ship, for what images: cannot set.';

type Transformer = { apiVersion: 'builtin'; kind: string; metadata: { name: string }; [field: string]: unknown };

/**
 * The one file of an overlay that is ship's. It is listed under `transformers`, not `patches`: those run after the
 * overlay's prefixes and namespace, so they find an object by the name that it renders with, and outlive its removal.
 */
export class Patches {
  readonly #transformers: Map<string, Transformer>;
  readonly #eol: string;

  constructor(text: string | undefined, file: string) {
    if (text !== undefined && !text.includes(HEADER))
      throw cannotEdit(file, 'Ship needs this name for a file of its own', 'Rename the file.');
    const documents = readDocuments(text ?? '', file).map(({ value }) => value as Transformer);
    this.#transformers = new Map(documents.map((one) => [String(valueAt(one, ['metadata', 'name'])), one]));
    this.#eol = text?.includes('\r\n') ? '\r\n' : '\n';
  }

  sets(object: KubeObject, path: Path): boolean {
    return valueAt(this.#patchOf(object), path) !== undefined;
  }

  set(object: KubeObject, path: Path, value: string): void {
    const { kind, metadata } = object;
    const target = withoutEmpty({
      group: groupOf(object),
      kind,
      name: metadata.name.replaceAll('.', '\\.'),
      namespace: metadata.namespace ?? '',
    });
    const patch = writeYaml(withValue(this.#patchOf(object), path, value));
    this.#add({
      apiVersion: 'builtin',
      kind: 'PatchTransformer',
      metadata: { name: patchName(object) },
      target,
      patch,
    });
  }

  /** For an image in a field that kustomize does not know. */
  setImage({ kind }: KubeObject, path: Path, move: Move): void {
    const fieldSpecs = [{ kind, path: path.filter((step) => typeof step === 'string').join('/') }];
    const earlier = [...this.#transformers.values()].find(
      (one) => renders(one.imageTag, move.from) && contentHash(one.fieldSpecs) === contentHash(fieldSpecs),
    );
    const imageTag = withoutEmpty(
      entryFor(move, isRecord(earlier?.imageTag) ? String(earlier.imageTag.name) : undefined),
    );
    const name = `ship-image-${contentHash([imageTag.name, fieldSpecs]).slice(0, 8)}`;
    this.#add({ apiVersion: 'builtin', kind: 'ImageTagTransformer', metadata: { name }, imageTag, fieldSpecs });
  }

  /** The file, without patches for objects that are gone. Undefined where there is nothing to write. */
  text(objects: KubeObject[]): string | undefined {
    const present = new Set(objects.map(patchName));
    const kept = [...this.#transformers].filter(([name, { target }]) => !target || present.has(name));
    if (kept.length === 0) return undefined;
    return `${HEADER}\n${kept.map(([, one]) => writeYaml(one)).join('---\n')}`.replaceAll('\n', this.#eol);
  }

  #add(transformer: Transformer): void {
    this.#transformers.set(transformer.metadata.name, transformer);
  }

  #patchOf(object: KubeObject): unknown {
    const { apiVersion, kind, metadata } = object;
    const patch = this.#transformers.get(patchName(object))?.patch;
    return typeof patch === 'string'
      ? readValue(patch, PATCH_FILE)
      : { apiVersion, kind, metadata: { name: metadata.name } };
  }
}

function patchName({ kind, metadata: { name, namespace } }: KubeObject): string {
  return ['ship', kind.toLowerCase(), namespace, name].filter(Boolean).join('.');
}
