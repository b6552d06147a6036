import { short } from '../system/quantities.js';
import type { CommitPart, ReleaseName, ShipCommit, UndoCause } from './repositories.js';

const FORMAT = '1';
const PARTS_FORMAT = '2';
const MOST_NAMED = 3;
const CAUSES: UndoCause[] = ['failed', 'interrupted', 'requested'];

const MANIFEST = /(\.(ya?ml|json)|(^|\/)Kustomization)$/i;
const TITLE = /^(Deploy|Revert|Roll back) (\S+) (?:to|in) (.+) (?:at|to) ([0-9a-f]{12})(?: \([#!]\d+\))?$/;

/** `files` are the commit's, from the root. Those that do not look like manifests are named. */
export function formatMessage(
  commit: ShipCommit,
  { skipCi, files = [] }: { skipCi: boolean; files?: string[] },
): string {
  const named = files.filter((file) => !MANIFEST.test(file));
  return textOf([titleOf([commit], skipCi), '', `Ship-Format: ${FORMAT}`, ...trailersOf({ ...commit, files: named })]);
}

/** A commit of several releases repeats the trailers for each, with all its files, so that one can be reverted alone. */
export function formatParts(parts: CommitPart[], skipCi: boolean): string {
  const [only] = parts;
  if (only && parts.length === 1) return formatMessage(only, { skipCi, files: only.files });
  return textOf([titleOf(parts, skipCi), '', `Ship-Format: ${PARTS_FORMAT}`, ...parts.flatMap(trailersOf)]);
}

function titleOf(parts: ShipCommit[], skipCi: boolean): string {
  const first = parts[0] as ShipCommit;
  const names = [...new Set(parts.map(({ release }) => release))];
  const release = names.length > MOST_NAMED ? `${names.length} releases` : names.join(', ');
  const isSame = parts.every(({ environment }) => environment === first.environment);
  const environment = isSame ? first.environment : (first.environment.split('/')[0] ?? '');
  const skips = skipCi && !parts.some(({ needsCi }) => needsCi);
  return `${subjectOf({ ...first, release, environment })} ${short(first.source)}${skips ? ' [skip ci]' : ''}`;
}

function trailersOf({ release, environment, source, images, files, reverts, rollback, irreversible = [] }: CommitPart) {
  return [
    `Ship-Release: ${release}`,
    `Ship-Environment: ${environment}`,
    `Ship-Source: ${source}`,
    ...Object.entries(images).map(([name, reference]) => `Ship-Image: ${name}=${reference}`),
    ...files.map((file) => `Ship-File: ${file}`),
    ...(reverts ? [] : irreversible.map((step) => `Ship-Irreversible: ${step}`)),
    ...(reverts ? [`Ship-Reverts: ${reverts.sha}`, `Ship-Undo: ${reverts.cause}`] : []),
    ...(rollback && !reverts ? ['Ship-Undo: requested'] : []),
  ];
}

// A line break in a name would start a trailer of its own.
const textOf = (lines: string[]) => lines.map((line) => `${line.replace(/\p{Cc}/gu, ' ')}\n`).join('');

const valuesOf = (trailers: string[], key: string) =>
  trailers.flatMap((line) => (line.startsWith(`Ship-${key}: `) ? line.slice(`Ship-${key}: `.length) : []));

/** Undefined where anything but trailers follows the subject. */
function split(message: string): { subject: string; trailers: string[] } | undefined {
  const [subject = '', ...trailers] = message.split(/\r?\n/).flatMap((line) => line.trimEnd() || []);
  return trailers.every((line) => /^[\w-]+: /.test(line)) ? { subject, trailers } : undefined;
}

function commitOf(trailers: string[]): ShipCommit | undefined {
  const all = (key: string) => valuesOf(trailers, key);
  const one = (key: string) => (all(key).length === 1 ? all(key)[0] : undefined);
  const [release, environment, source, reverted] = ['Release', 'Environment', 'Source', 'Reverts'].map(one);
  if (!release || !environment || !source) return undefined;
  const images = all('Image').map((image) => /^(.*)=(.*)$/.exec(image)?.slice(1) ?? [image, '']);
  const commit: ShipCommit = { release, environment, source, images: Object.fromEntries(images) };
  if (all('Irreversible').length > 0) commit.irreversible = all('Irreversible');
  if (reverted) commit.reverts = { sha: reverted, cause: CAUSES.find((cause) => cause === one('Undo')) ?? 'failed' };
  else if (one('Undo') === 'requested') commit.rollback = true;
  return commit;
}

/** Undefined for any message but ship's own, such as a squash merge's that quotes one. */
export function parseMessage(message: string): ShipCommit | undefined {
  const { subject = '', trailers = [] } = split(message) ?? {};
  const commit = valuesOf(trailers, 'Format').join() === FORMAT ? commitOf(trailers) : undefined;
  return commit && subject.startsWith(`${subjectOf(commit)} `) ? commit : undefined;
}

/** What one of ship's commits says of each release in it. `files` are given where there are several. */
export function parseParts(message: string): (ShipCommit & { files?: string[] })[] {
  const { subject = '', trailers = [] } = split(message) ?? {};
  if (valuesOf(trailers, 'Format').join() !== PARTS_FORMAT) return [parseMerged(message) ?? []].flat();
  const starts = trailers.flatMap((line, at) => (line.startsWith('Ship-Release: ') ? at : []));
  const parts = starts.flatMap((start, index) => {
    const own = trailers.slice(start, starts[index + 1]);
    const commit = commitOf(own);
    return commit ? { ...commit, files: valuesOf(own, 'File') } : [];
  });
  return parts.length > 0 && subject.startsWith(titleOf(parts, false)) ? parts : [];
}

export const isAbout = (name: ReleaseName) => (part: ReleaseName) =>
  part.release === name.release && part.environment === name.environment;

/**
 * As `parseMessage`, but also takes a squash of ship's pull request, of which the Git server may keep the title alone.
 * The source is then abbreviated, there are no images, and a revert names no commit.
 */
export function parseMerged(message: string): ShipCommit | undefined {
  const [subject = '', ...lines] = message.split(/\r?\n/);
  const [, verb, release = '', environment = '', source = ''] = TITLE.exec(subject) ?? [];
  if (!verb) return parseMessage(message);
  const quoted = parseMessage([subject, ...new Set(lines.filter((line) => line.startsWith('Ship-')))].join('\n'));
  if (quoted?.source.startsWith(source)) return quoted;
  const commit: ShipCommit = { release, environment, source, images: {} };
  if (verb === 'Revert') commit.reverts = { sha: '', cause: 'failed' };
  if (verb === 'Roll back') commit.rollback = true;
  return commit;
}

/** Whether the commit with this message could have changed `file` as a manifest. */
export function accountsFor(message: string, file: string): boolean {
  return MANIFEST.test(file) || message.split(/\r?\n/).includes(`Ship-File: ${file}`);
}

/** The commit that a message says it reverts, in the words of `git revert`. */
export function revertedBy(message: string): string | undefined {
  return /^This reverts commit ([0-9a-f]{40,64})\b/m.exec(message)?.[1];
}

/** Texts of which every message that concerns the release holds one. */
export function mentionsOf(name: ReleaseName): string[] {
  const kinds = [{}, { rollback: true }, { reverts: { sha: '', cause: 'failed' } }] as const;
  return [
    ...kinds.map((kind) => subjectOf({ ...name, ...kind })),
    `Ship-Release: ${name.release}`,
    'This reverts commit ',
  ];
}

/** Up to the source commit, which follows. */
function subjectOf({ release, environment, reverts, rollback }: Omit<ShipCommit, 'source' | 'images'>): string {
  if (reverts) return `Revert ${release} in ${environment} at`;
  return rollback ? `Roll back ${release} in ${environment} to` : `Deploy ${release} to ${environment} at`;
}
