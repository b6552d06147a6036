import { splitReference } from '../../../image/image.js';
import { containerName, type Rule } from '../rule.js';

export const imageTag: Rule = {
  name: 'image-tag',
  severity: 'warning',
  summary: 'An image that ship does not set has the tag latest, or none',
  *check({ workloads, circumstances }) {
    for (const container of workloads.flatMap(({ containers }) => containers)) {
      const at = container.at('image');
      const reference = at.text?.trim();
      if (!reference) continue;
      const { tag = 'latest', digest } = splitReference(reference);
      if (tag !== 'latest' || digest || circumstances.setsImage?.(reference)) continue;
      yield {
        at,
        message: `${containerName(container)} runs ${reference}, which may be another image at each pull`,
        remedy: 'Name a version or a digest, or list the image in ship.yaml so that ship sets it.',
      };
    }
  },
};
