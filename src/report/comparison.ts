import { splitReference } from '../image/image.js';
import type { Comparison } from '../operations/compare.js';
import type { Difference } from '../operations/diff/diff.js';
import type { ImageChange, ObjectDiff } from '../operations/preview-result.js';
import { count, short } from '../system/quantities.js';
import { itemsOf, type Outline } from './outline.js';

export const atMost = (most: number, lines: string[]) =>
  lines.length > most + 1 ? [...lines.slice(0, most), `and ${lines.length - most} more`] : lines;

export function commitLines(commits: Comparison['commits'] = [], most = Infinity): string[] {
  return atMost(
    most,
    commits.map(({ action, sha, subject }) => `${short(sha)} ${subject}${action === 'remove' ? ' (taken back)' : ''}`),
  );
}

export function packageLines(packages: Comparison['packages'] = [], most = Infinity): string[] {
  const several = new Set(packages.map(({ image }) => image)).size > 1;
  const lines = packages.map(({ image, name, from, to }) => {
    const change = from && to ? `${from} → ${to}` : to ? `${to} (new)` : `${from} (removed)`;
    return `${several ? `${image}: ` : ''}${name} ${change}`;
  });
  return atMost(most, lines);
}

export const imageLines = (images: Comparison['images']) =>
  images.map(({ from, to }) => (to ? imageText({ from, to }) : `${from} (removed)`));

export function imageText({ from, to, built }: ImageChange): string {
  const [old, next] = [from === undefined ? undefined : splitReference(from), splitReference(to)];
  // A digest is worth reading only where no tag tells the two apart.
  const version = ({ tag, digest }: typeof next) =>
    tag && old?.tag !== next.tag ? tag : (digest?.slice(0, 'sha256:'.length + 12) ?? tag ?? 'latest');
  const state = built === false ? ' (not built yet)' : '';
  if (old && old.repository !== next.repository) return `${from} → ${to}${state}`;
  return `${next.repository}: ${old ? `${version(old)} → ` : ''}${version(next)}${state}`;
}

// The line above a diff names its object, and the line numbers are those of no file.
export function withoutHeaders({ diff }: ObjectDiff): string {
  return diff.replace(/^--- .*\n\+\+\+ .*\n@@ .*\n/, '').replace(/^@@ .*/gm, '@@');
}

export function differenceOutline(difference: Difference, isOneOfMany: boolean): Outline {
  const { name, from, to, commits, images, packages, changes, unchecked } = difference;
  const named = ({ environment, cluster, release }: Difference['from']) =>
    `${environment}${release ? `@${release}` : ' (not deployed)'}${cluster ? ` in ${cluster}` : ''}`;
  const counts = Object.entries({ commit: commits, image: images, package: packages, object: changes });
  const differing = counts.flatMap(([noun, { length }]) => (length > 0 ? count(length, noun) : [])).join(', ');
  const only = (action: string) =>
    commitLines(commits.flatMap((one) => (one.action === action ? { ...one, action: 'add' } : [])));
  const states = { create: ` is only in ${named(to)}`, update: '', delete: ` is only in ${named(from)}` };
  return {
    verdict: `${isOneOfMany ? `${name}: ` : ''}${named(from)} → ${named(to)}: ${differing || `no difference${unchecked.length > 0 ? ' found' : ''}`}`,
    ...{ bad: false, lead: [], links: [] },
    sections: [
      { title: 'Commits that only the second has', items: itemsOf(only('add')) },
      { title: 'Commits that only the first has', items: itemsOf(only('remove')) },
      { title: 'Images', items: itemsOf(imageLines(images)) },
      { title: 'Packages', items: itemsOf(packageLines(packages)) },
      {
        title: 'Objects',
        items: changes.map((change) => ({
          text: `${change.kind}/${change.name}${change.namespace ? ` in ${change.namespace}` : ''}${states[change.action]}`,
          block: { language: 'diff', text: change.action === 'update' ? withoutHeaders(change) : '' },
        })),
      },
      { title: 'Not compared', items: itemsOf(unchecked) },
    ],
  };
}
