import { type KubeObject, typeOf } from '../../kubernetes/objects/object.js';
import { podTemplateOf } from '../../kubernetes/objects/pods.js';
import { contentHash, isRecord, type Path, valueAt } from '../../system/data.js';
import { CHECKSUM } from '../checksum.js';
import type { Manifest } from '../manifest.js';
import type { Setting } from '../sources/source.js';
import { hooksOf } from './output.js';
import type { Render } from './set-images.js';
import { entriesOf, type Values } from './values.js';

const annotationsOf = (object?: KubeObject) => (object && podTemplateOf(object)?.metadata?.annotations) ?? {};

/** The paths at which a checksum could go. */
export function checksumPlaces(values: Values, readAtTop: boolean): Path[] {
  const listed = [...entriesOf(values)].filter(
    ({ key, value, path }) =>
      key === 'podAnnotations' && (value === null || isRecord(value)) && path.every((step) => typeof step === 'string'),
  );
  const unlisted = readAtTop && !('podAnnotations' in values) ? [['podAnnotations']] : [];
  return [...unlisted, ...listed.map(({ path }) => path)].map((path) => [...path, CHECKSUM]);
}

/** Whether a workload has a checksum from its template, rather than from the values. */
export function hasOwnChecksum({ object }: Manifest, places: Path[], values: Values): boolean {
  return Object.entries(annotationsOf(object)).some(
    ([key, value]) =>
      /checksum/i.test(key) && !(key === CHECKSUM && places.some((path) => valueAt(values, path) === value)),
  );
}

/** The values that bring the checksums to their workloads, and the settings that none reaches. */
export async function setChecksums(settings: Setting[], places: Path[], manifests: Manifest[], render: Render) {
  const due = settings.filter(({ waits }) => !waits);
  if (due.length === 0 || places.length === 0) return { assignments: [], unreached: due };
  // Where there is one place, the mark is most likely its final value, which spares a rendering.
  const marks = places.map((path) => ({ path, value: places.length === 1 ? combined(settings) : contentHash(path) }));
  const marked = await render(marks);
  const reached = new Set<Setting>();
  const assignments = marks.flatMap(({ path, value }) => {
    const fed = manifests.filter((_manifest, index) => annotationsOf(marked[index]?.object)[CHECKSUM] === value);
    const own = settings.filter(({ manifest }) => fed.includes(manifest));
    // A Job's template is immutable. A hook is made anew each time.
    const feedsJob = fed.some(
      (one) =>
        typeOf(one.object) === 'Job.batch' &&
        hooksOf(one.object).length === 0 &&
        !own.some(({ manifest }) => manifest === one),
    );
    if (feedsJob || own.every(({ waits }) => waits)) return [];
    for (const setting of own) reached.add(setting);
    return [{ path, value: combined(own) }];
  });
  return { assignments, unreached: due.filter((setting) => !reached.has(setting)) };
}

function combined(settings: Setting[]): string {
  const [first = '', ...rest] = [...new Set(settings.map(({ value }) => value))].sort();
  return rest.length === 0 ? first : contentHash([first, ...rest]);
}
