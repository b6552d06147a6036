import { keyOf, refOf } from '../../kubernetes/objects/object.js';
import { objectsOf, readHistory } from '../../manifests/chart/history.js';
import { subjectOf } from '../../rollout/subject.js';
import type { Subject } from '../../rollout/verdict.js';
import type { Target } from '../target.js';
import { placed, readNow } from './records.js';

/** What to follow of Helm's newest revision. Only that has the names which a chart draws at random. */
export async function subjectsNow(standing: Subject[], target: Target): Promise<Subject[]> {
  const last = (await readHistory(target.cluster, target.release, target)).at(-1);
  const refs = (await placed(objectsOf(last), target)).map(refOf);
  const unwritten = new Set(standing.map(keyOf));
  const live = await readNow(refs, target);
  return refs.map((ref) => {
    const object = live.get(keyOf(ref));
    return object ? subjectOf(object, !unwritten.has(keyOf(ref))) : { ...ref, generation: 0 };
  });
}
