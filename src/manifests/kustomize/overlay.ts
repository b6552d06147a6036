import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { splitReference } from '../../image/image.js';
import { nameOf } from '../../kubernetes/objects/object.js';
import { valueAt } from '../../system/data.js';
import { holds } from '../../system/paths.js';
import { readDocuments } from '../../system/yaml/read.js';
import { findImages } from '../images.js';
import type { Manifest } from '../manifest.js';
import { isEncrypted } from '../sops.js';
import { shownFrom } from '../sources/find-files.js';
import { cannotEdit, isChange, type Setting, type Written } from '../sources/source.js';
import { editOf, openText, type TextFile } from '../sources/text-file.js';
import { appendItem, editText } from '../yaml/edit.js';
import type { Kustomization } from './build.js';
import { readFields, textsIn } from './kustomization.js';
import { addEntry, changeEntries, type Move } from './overlay-images.js';
import { PATCH_FILE, Patches } from './overlay-patches.js';

type Draft = TextFile & { after: string };

/** Edits the overlay's own files, never a base, until `build` renders every setting. */
export async function editOverlay(
  { top, dir, layers }: Kustomization,
  manifests: Manifest[],
  settings: Setting[],
  build: (pending: Map<string, string>) => Promise<Manifest[]>,
): Promise<Written> {
  const draftOf = (path: string): Draft => {
    const opened = openText(path, dir);
    return { ...opened, after: opened.text };
  };
  const folder = dirname(top);
  const fields = readFields(top, dir);
  const overlay = draftOf(top);
  const ownPaths = textsIn([fields.resources, fields.patches, fields.patchesStrategicMerge])
    .map((name) => resolve(folder, name))
    .filter((path) => layers.files.has(path) && holds(folder, path));
  const own = new Map(settings.some(({ of }) => of === 'value') ? ownPaths.map((path) => [path, draftOf(path)]) : []);
  const patchPath = join(folder, PATCH_FILE);
  const stored = existsSync(patchPath) ? openText(patchPath, dir) : undefined;
  const patches = new Patches(stored?.text, shownFrom(dir, patchPath));
  let isListed = layers.files.has(patchPath);

  let rendered = manifests;
  const indexes = new Map(manifests.map((manifest, index) => [manifest, index]));
  const now = ({ manifest, path }: Setting) => valueAt(rendered[indexes.get(manifest) ?? -1]?.object, path);
  let unmet = settings.filter(isChange);
  let patchText = stored?.text;
  // What the user wrote is changed first. Where that does not reach, something is added after it.
  for (const adding of [false, true]) {
    const moved = new Set<string>();
    let patched = false;
    for (const setting of unmet) {
      const { manifest, path, value, of } = setting;
      if (of === 'image') {
        const move = moveOf(String(now(setting)), value, manifests, settings);
        const inContainer = /^(initC|c)ontainers$/.test(String(path.at(-3)));
        const key = inContainer && (move.byTag ? move.from : splitReference(move.from).repository);
        if (!inContainer) patches.setImage(manifest.object, path, move);
        patched ||= !inContainer;
        if (!key) continue;
        const changed = adding ? undefined : changeEntries(overlay.after, move, overlay.file);
        overlay.after = changed ?? (moved.has(key) ? overlay.after : addEntry(overlay.after, move, overlay.file));
        moved.add(key);
      } else if (
        adding ||
        of === 'checksum' ||
        patches.sets(manifest.object, path) ||
        !editOwn([...own.values()], setting)
      ) {
        if (path.some((step) => typeof step === 'number')) continue;
        patches.set(manifest.object, path, value);
        patched = true;
      }
    }
    if (patched) patchText = patches.text(manifests.map(({ object }) => object));
    if (patched && !isListed) overlay.after = appendItem(overlay.after, 'transformers', PATCH_FILE, overlay.file);
    isListed ||= patched;
    const pending = new Map([[top, overlay.after], ...[...own].map(([path, { after }]) => [path, after] as const)]);
    for (const [path, draft] of own) if (draft.after === draft.text) pending.delete(path);
    if (patchText) pending.set(patchPath, patchText);
    rendered = await build(pending);
    unmet = settings.filter((setting) => !setting.waits && now(setting) !== setting.value);
    if (unmet.length === 0) break;
  }

  for (const { manifest, path } of unmet) {
    const message = `${path.join('.')} of ${nameOf(manifest.object)} cannot be set from this kustomization`;
    throw cannotEdit(
      overlay.file,
      message,
      'Remove the replacement or transformer that sets it last, or move the value into a patch of this folder.',
    );
  }
  const patchEdit = !patchText
    ? []
    : stored
      ? editOf(stored, patchText)
      : [{ path: shownFrom(dir, patchPath), before: null, after: patchText }];
  return {
    edits: [...[overlay, ...own.values()].flatMap((draft) => editOf(draft, draft.after)), ...patchEdit],
    objects: new Map(manifests.map((manifest, index) => [manifest, (rendered[index] ?? manifest).object])),
  };
}

function moveOf(from: string, to: string, manifests: Manifest[], settings: Setting[]): Move {
  const { repository } = splitReference(from);
  const going = new Set(
    settings.flatMap(({ manifest, path, value }) => (value === to ? [valueAt(manifest.object, path)] : [])),
  );
  const byTag = manifests.some(({ object }) =>
    findImages(object).some(
      ({ reference }) => splitReference(reference).repository === repository && !going.has(reference),
    ),
  );
  return { from, to, byTag };
}

/** Sets a HelmRelease's value in the overlay's own resource or patch, where one has its neighbours. */
function editOwn(drafts: Draft[], { manifest: { object }, path, value }: Setting): boolean {
  for (const draft of drafts.toReversed().filter(({ text }) => !isEncrypted(text))) {
    const document = readDocuments(draft.after, draft.file).findLast(
      ({ value: written }) =>
        valueAt(written, ['kind']) === object.kind &&
        object.metadata.name.includes(String(valueAt(written, ['metadata', 'name']))) &&
        valueAt(written, path.slice(0, -1)) !== undefined,
    );
    if (!document) continue;
    draft.after = editText(draft.after, [{ document, path, value, followAliases: true }], draft.file).text;
    return true;
  }
  return false;
}
