import type { Result } from '../operations/result.js';
import { groupBy } from '../system/data.js';
import { count, someOf } from '../system/quantities.js';
import { itemsOf, type Outline, type Section } from './outline.js';
import { MOST_OPEN_WARNINGS, previewOutline } from './preview-outline.js';
import { isSeveral, labelFrom, located } from './wording.js';

/** Undefined for any other result than a preview's. */
export function previewOf(result: Result): Outline | undefined {
  const { preview, releases = [] } = result;
  if (!isSeveral(result)) return preview && previewOutline(result, preview);
  if (!releases.some((one) => one.preview)) return undefined;

  // Of a release that stays as it is, a reviewer needs only its name.
  const isQuiet = (one: Result) => !one.failure && one.changes.length === 0 && one.preview?.comparedWith !== 'nothing';
  const shown = releases.filter((one) => !isQuiet(one)).sort((a, b) => Number(!a.failure) - Number(!b.failure));
  const quiet = releases.filter(isQuiet).map(labelFrom);
  const outlines = shown.map((one) => ({
    label: labelFrom(one),
    outline: one.preview ? previewOutline(one, one.preview) : unplanned(one),
  }));
  const labelled = outlines.flatMap(({ label, outline }) =>
    outline.sections.map((section): Section => {
      const items = section.items.map(({ text, cells, block }) => ({
        text: `${label}: ${text}`,
        cells: cells?.with(0, `${label}: ${cells[0]}`),
        block,
      }));
      return { ...section, items };
    }),
  );
  const sections = [...groupBy(labelled, ({ title }) => title).values()].map((same) => ({
    ...(same[0] as Section),
    items: same.flatMap(({ items }) => items),
  }));
  const target = `${count(releases.length, 'release')} to ${result.environment}`;
  const summaries = outlines.map(
    ({ label, outline: { verdict, bad } }) => `${label}: ${bad ? 'would fail' : verdict.split(': ').at(-1)}`,
  );
  const first = releases.find((one) => one.preview);
  return {
    verdict: result.failure
      ? `Deploying ${target} would fail`
      : `Deploying ${target}: ${shown.length > 0 ? `${shown.length} would change` : 'no change'}`,
    bad: result.failure !== undefined,
    lead: first?.preview
      ? previewOutline(first, {
          ...first.preview,
          drift: [],
          namespace: someOf([...new Set(releases.flatMap((one) => one.preview?.namespace ?? []))]),
        }).lead
      : [],
    links: [],
    sections: [
      {
        title: 'Releases',
        items: itemsOf([...summaries, ...(quiet.length > 0 ? [`no change: ${someOf(quiet, 30)}`] : [])]),
      },
      ...sections.filter(({ title }) => title !== 'Notes'),
      { title: 'Notes', folded: (result.warnings?.length ?? 0) > MOST_OPEN_WARNINGS, items: itemsOf(result.warnings) },
    ],
  };
}

/** For a release that stopped before it was compared. */
function unplanned({ failure }: Result): Outline {
  const why = failure ? [[located(failure), failure.remedy].filter(Boolean).join('. ')] : [];
  return {
    verdict: '',
    bad: true,
    lead: [],
    links: [],
    sections: [{ title: 'Why it would fail', items: itemsOf(why) }],
  };
}
