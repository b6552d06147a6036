import { short } from '../system/quantities.js';
import type { ReleaseName, ShipCommit, UndoCause } from './repositories.js';

const FORMAT = '1';
const CAUSES: UndoCause[] = ['failed', 'interrupted', 'requested'];

const MANIFEST = /(\.(ya?ml|json)|(^|\/)Kustomization)$/i;
const TITLE = /^(Deploy|Revert|Roll back) (\S+) (?:to|in) (.+) (?:at|to) ([0-9a-f]{12})(?: \([#!]\d+\))?$/;

/** `files` are the commit's, from the root. Those that do not look like manifests are named. */
export function formatMessage(
  commit: ShipCommit,
  { skipCi, files = [] }: { skipCi: boolean; files?: string[] },
): string {
  const { release, environment, source, images, reverts, rollback, irreversible = [] } = commit;
  const lines = [
    `${subjectOf(commit)} ${short(source)}${skipCi && !commit.needsCi ? ' [skip ci]' : ''}`,
    '',
    `Ship-Format: ${FORMAT}`,
    `Ship-Release: ${release}`,
    `Ship-Environment: ${environment}`,
    `Ship-Source: ${source}`,
    ...Object.entries(images).map(([name, reference]) => `Ship-Image: ${name}=${reference}`),
    ...files.filter((file) => !MANIFEST.test(file)).map((file) => `Ship-File: ${file}`),
    ...(reverts ? [] : irreversible.map((step) => `Ship-Irreversible: ${step}`)),
    ...(reverts ? [`Ship-Reverts: ${reverts.sha}`, `Ship-Undo: ${reverts.cause}`] : []),
    ...(rollback && !reverts ? ['Ship-Undo: requested'] : []),
  ];
  // A line break in a name would start a trailer of its own.
  return lines.map((line) => `${line.replace(/\p{Cc}/gu, ' ')}\n`).join('');
}

/** Undefined for any message but ship's own, such as a squash merge's that quotes one. */
export function parseMessage(message: string): ShipCommit | undefined {
  const [subject = '', ...lines] = message.split(/\r?\n/).filter((line) => line.trim());
  const trailers = lines.map((line) => /^([\w-]+): (.*)$/.exec(line.trimEnd()));
  if (trailers.includes(null)) return undefined;
  const all = (key: string) => trailers.flatMap((match) => (match?.[1] === `Ship-${key}` ? (match[2] ?? []) : []));
  const one = (key: string) => (all(key).length === 1 ? all(key)[0] : undefined);
  const [release, environment, source, reverted] = ['Release', 'Environment', 'Source', 'Reverts'].map(one);
  if (one('Format') !== FORMAT || !release || !environment || !source) return undefined;
  const images = all('Image').map((image) => /^(.*)=(.*)$/.exec(image)?.slice(1) ?? [image, '']);
  const commit: ShipCommit = { release, environment, source, images: Object.fromEntries(images) };
  if (all('Irreversible').length > 0) commit.irreversible = all('Irreversible');
  if (reverted) commit.reverts = { sha: reverted, cause: CAUSES.find((cause) => cause === one('Undo')) ?? 'failed' };
  else if (one('Undo') === 'requested') commit.rollback = true;
  return subject.startsWith(`${subjectOf(commit)} `) ? commit : undefined;
}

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

/** The commit that a message says it reverts, in ship's words or those of `git revert`. */
export function revertedBy(message: string): string | undefined {
  return parseMerged(message)?.reverts?.sha || /^This reverts commit ([0-9a-f]{40,64})\b/m.exec(message)?.[1];
}

/** Texts of which every message that concerns the release holds one. */
export function mentionsOf(name: ReleaseName): string[] {
  const kinds = [{}, { rollback: true }, { reverts: { sha: '', cause: 'failed' } }] as const;
  return [...kinds.map((kind) => subjectOf({ ...name, ...kind })), 'This reverts commit '];
}

/** Up to the source commit, which follows. */
function subjectOf({ release, environment, reverts, rollback }: Omit<ShipCommit, 'source' | 'images'>): string {
  if (reverts) return `Revert ${release} in ${environment} at`;
  return rollback ? `Roll back ${release} in ${environment} to` : `Deploy ${release} to ${environment} at`;
}
