import type { KubeObject } from '../kubernetes/objects/object.js';
import { containersOf, podTemplateOf } from '../kubernetes/objects/pods.js';

const containers = (object: KubeObject) => containersOf(podTemplateOf(object));

/**
 * Admission may look an image up, so one that is not built yet is tried with the live image in its place.
 * `undo` puts the unbuilt images back into the server's answer.
 */
export function withLiveImages(object: KubeObject, live: KubeObject, unbuilt: readonly string[]) {
  const wanted = new Map(
    containers(object).flatMap(({ name, image = '' }) => (unbuilt.includes(image) ? [[name, image]] : [])),
  );
  const running = new Map(containers(live).flatMap(({ name, image }) => (wanted.has(name) ? [[name, image]] : [])));
  return { object: withImages(object, running), undo: (tried: KubeObject) => withImages(tried, wanted) };
}

function withImages(object: KubeObject, images: Map<string | undefined, string | undefined>): KubeObject {
  if (images.size === 0) return object;
  const copy = structuredClone(object);
  for (const container of containers(copy)) container.image = images.get(container.name) ?? container.image;
  return copy;
}
