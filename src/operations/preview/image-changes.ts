import type { Change } from '../../delivery/change.js';
import { referenceOf, splitReference } from '../../image/image.js';
import { containersOf, podTemplateOf } from '../../kubernetes/objects/pods.js';
import type { ImageChange } from '../preview-result.js';
import type { Named } from './name-images.js';

/** Each image that a container gets in place of another, the project's or not, and the project's that are new. */
export function imageChangesOf(changes: readonly Change[], named: readonly Named[]): ImageChange[] {
  const ownOf = (reference: string) => {
    const { repository, tag, digest } = splitReference(reference);
    return named.find(
      ({ image }) => image.repository === repository && (tag ? image.tag === tag : image.digest === digest),
    );
  };
  const found = new Map<string, ImageChange>();
  const unused = new Set(named);
  for (const { before, after } of changes) {
    const running = new Map(containersOf(before && podTemplateOf(before)).map(({ name, image }) => [name, image]));
    for (const { name, image: to } of containersOf(after && podTemplateOf(after))) {
      if (typeof to !== 'string') continue;
      const [from, own] = [running.get(name), ownOf(to)];
      if (from === to || (!from && !own)) continue;
      found.set(`${from} ${to}`, { from, to, built: own?.built });
      if (own) unused.delete(own);
    }
  }
  const toBuild = [...unused].filter(({ built }) => built === false);
  return [...found.values(), ...toBuild.map(({ image }) => ({ to: referenceOf(image), built: false }))];
}
