import { splitReference } from '../../image/image.js';
import { formatPlatform } from '../../image/platforms.js';
import type { Platform } from '../../image/registry/formats.js';
import { Field } from '../../kubernetes/objects/field.js';
import { NODES } from '../capacity/cluster-state.js';
import { allows } from '../capacity/nodes.js';
import { containerName, type Release, type Rule } from './rule.js';

const imageTag: Rule = {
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

/** The 32-bit programs that a 64-bit node may run. */
const ALSO_RUNS: Record<string, string> = { amd64: '386', arm64: 'arm' };

const imagePlatform: Rule = {
  /** Only in a deploy. A warning where some of the nodes can run it. */
  name: 'image-platform',
  severity: 'error',
  summary: "An image of the release is not built for the platform of the pod's nodes",
  asks: (release) => (containersWithPlatforms(release).length > 0 ? [NODES] : []),
  *check(release) {
    const all = (release.answers.list(NODES) ?? []).map((node) => Field.of(node));
    for (const { workload, container, built } of containersWithPlatforms(release)) {
      // Where the pod fits no node, an autoscaler may add one of another kind.
      const nodes = all.filter((node) => allows(node, workload)).flatMap(platformOf);
      const unfit = nodes.filter((node) => !built.some((image) => runs(node, image)));
      if (unfit.length === 0) continue;
      const image = `the image of ${containerName(container)} is built for ${listed(built)}`;
      const add = `Add ${listed(unfit)} to the image's \`platforms\` in ship.yaml, or give the pod a nodeSelector for kubernetes.io/arch.`;
      const at = container.at('image');
      yield unfit.length < nodes.length
        ? { at, message: `${image}, but some of its nodes are ${listed(unfit)}`, remedy: add, severity: 'warning' }
        : {
            at,
            message: `${image}, but its nodes are ${listed(unfit)}`,
            remedy: `${add} If the nodes emulate other platforms, set \`lint: { image-platform: off }\`.`,
          };
    }
  },
};

function containersWithPlatforms({ workloads, circumstances }: Release) {
  return workloads.flatMap((workload) =>
    workload.containers.flatMap((container) => {
      const built = circumstances.platformsOf?.(container.at('image').text ?? '') ?? [];
      return built.length > 0 ? { workload, container, built } : [];
    }),
  );
}

function platformOf(node: Field): Platform | [] {
  const [os, architecture] = ['os', 'arch'].map((name) => node.at('metadata', 'labels', `kubernetes.io/${name}`).text);
  return os && architecture ? { os, architecture } : [];
}

const runs = (node: Platform, image: Platform) =>
  node.os === image.os && [node.architecture, ALSO_RUNS[node.architecture]].includes(image.architecture);

const listed = (platforms: Platform[]) => [...new Set(platforms.map(formatPlatform))].join(', ');

export const IMAGE_RULES = [imageTag, imagePlatform];
