import pLimit from 'p-limit';
import { releaseNames } from '../config/load.js';
import { namesOf } from '../config/project.js';
import type { Setting } from '../operations/clients.js';
import { differenceOf } from '../operations/diff/diff.js';
import { differenceOutline } from '../report/comparison.js';
import type { Colors } from '../report/layout.js';
import { outlineText } from '../report/outline.js';
import { usage } from '../system/errors.js';
import type { Flags } from './flags.js';
import { printDocument } from './output.js';
import { AT_ONCE, loadChosen, refuseUnmatched, theOne } from './selection.js';

const HOW = 'Name two environments or releases, as in ship diff production staging, or production@11 production@12.';

export async function diffCommand(words: string[], flags: Flags): Promise<number> {
  const [first, second] = words;
  if (first === undefined || second === undefined) throw usage('diff needs two things to compare', HOW);
  const [a, b] = [await operandOf(first, flags), await operandOf(second, flags)];
  refuseUnmatched([...a.settings, ...b.settings], flags);

  const hasReleases = (await releaseNames(flags.config)).length > 0;
  // The same release, and in the same cluster where both environments have that.
  const partnerOf = ({ project }: Setting, others: Setting[]) => {
    const same = hasReleases ? others.filter((other) => other.project.entry?.name === project.entry?.name) : others;
    return same.find((other) => namesOf(other.project).cluster === project.environment.cluster) ?? same[0];
  };
  const pairs = b.settings.map((to): [Setting | undefined, Setting | undefined, Setting] => [
    partnerOf(to, a.settings),
    to,
    to,
  ]);
  for (const from of a.settings)
    if (!pairs.some(([paired]) => paired === from)) pairs.push([from, partnerOf(from, b.settings), from]);

  const releases = await pLimit(AT_ONCE).map(pairs, ([from, to, either]) =>
    differenceOf({ ...a, setting: from }, { ...b, setting: to }, either),
  );
  const several = releases.length > 1;
  const text = (colors: Colors) =>
    releases.map((one) => outlineText(differenceOutline(one, several), colors, process.stdout.columns)).join('\n');
  printDocument({ outcome: 'done', ...(several ? { releases } : releases[0]) }, text, flags);
  return 0;
}

async function operandOf(word: string, flags: Flags) {
  const [, environment, number] = /^([^@]+)(?:@([1-9]\d{0,8}))?$/.exec(word) ?? [];
  if (!environment) throw usage(`"${word}" is neither an environment nor ENV@NUMBER`, HOW);
  const settings = await loadChosen(environment, flags);
  if (!number) return { environment, settings };
  // Each release counts for itself.
  return { environment, number: Number(number), settings: settings.length > 0 ? [theOne(settings, word)] : [] };
}
