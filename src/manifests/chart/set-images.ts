import { fullRepository, referenceOf, splitReference } from '../../image/image.js';
import { someOf } from '../../system/quantities.js';
import { type BumpImage, findImages, imageFor, namedValue, pinned } from '../images.js';
import type { Manifest } from '../manifest.js';
import { isCannotEdit } from '../sources/source.js';
import { assignmentsFor, placesFor } from './image-values.js';
import type { Values } from './values.js';

type Assignments = ReturnType<typeof assignmentsFor>;
export type Render = (assignments: Assignments) => Promise<Manifest[]>;

export type ImagesSet = {
  assignments: Assignments;
  manifests: Manifest[];
  /** The images that the chart uses and took. */
  placed: BumpImage[];
  /** Those of them that it took by their tag alone. */
  unpinned: BumpImage[];
  /** Those that it uses but did not take, and why. */
  refused: Map<BumpImage, string>;
};

/** Finds the values that give a chart the images. Each guess is rendered, and stands only if the result bears it out. */
export async function setImages(images: BumpImage[], values: Values, render: Render): Promise<ImagesSet> {
  const trials = images
    .filter(({ bump }) => bump)
    .map((image) => ({ image, guesses: guessesFor(image, images, values), why: '' }));
  for (;;) {
    const assignments = trials.flatMap(({ guesses: [guess = []] }) => guess);
    const manifests = await render(assignments).catch((error: unknown) => {
      // A schema or a version comparison may object to a digest in the tag.
      const doubtful = trials.filter(
        ({ guesses: [guess, next] }) => next && guess?.some(({ value }) => value.includes('@')),
      );
      if (doubtful.length === 0 || isCannotEdit(error)) throw error;
      for (const { guesses } of doubtful) guesses.shift();
    });
    if (!manifests) continue;

    const text = trials.length > 0 ? JSON.stringify(manifests.map(({ object }) => object)) : '';
    const usesOf = (image: BumpImage) => referencesIn(manifests).filter((one) => imageFor(one, images) === image);
    let settled = true;
    for (const trial of trials.filter(({ guesses }) => guesses.length > 0)) {
      const { image, guesses } = trial;
      const named = namedValue(image);
      const dragged = named || !guesses[0]?.length ? [] : await draggedAlong(image, images, manifests, render);
      if (dragged.length === 0 && holds(image, usesOf(image), text)) continue;
      if (dragged.length > 0) trial.why = `its tag is also that of ${someOf(dragged)}`;
      guesses.shift();
      settled = false;
    }
    if (!settled) continue;

    const taken = trials.filter(({ image, guesses }) => guesses.length > 0 || holds(image, usesOf(image), text));
    const left = trials.filter((trial) => !taken.includes(trial) && usesOf(trial.image).length > 0);
    const placed = taken.map(({ image }) => image);
    return {
      assignments,
      manifests,
      placed,
      unpinned: placed.filter((image) => pinned(image).digest && usesOf(image).some((one) => !one.includes('@'))),
      refused: new Map(
        left.map(({ image, why }) => [image, why || `it renders ${someOf([...new Set(usesOf(image))])}`]),
      ),
    };
  }
}

function guessesFor(image: BumpImage, images: BumpImage[], values: Values): Assignments[] {
  const guesses = placesFor(image, images, values, true).flatMap((places) =>
    [true, false].map((digestInTag) => assignmentsFor(places, pinned(image), digestInTag)),
  );
  return [...new Map(guesses.map((guess) => [JSON.stringify(guess), guess])).values()];
}

function referencesIn(manifests: Manifest[]): string[] {
  return manifests.flatMap(({ object }) => findImages(object).map(({ reference }) => reference.trim()));
}

/** `text` is all that was rendered: an operator may be told of an image in an argument or a variable. */
function holds(image: BumpImage, uses: string[], text: string): boolean {
  const { repository, tag, digest } = pinned(image);
  const isNew = (reference: string) => {
    const written = splitReference(reference);
    return (
      fullRepository(written.repository) === fullRepository(repository) &&
      reference === referenceOf(written) &&
      (written.digest
        ? written.digest === digest && (!written.tag || written.tag === (tag ?? 'latest'))
        : written.tag === tag)
    );
  };
  // A tag is often copied into a label, where a digest is invalid, whether whole or cut short.
  const copy = new RegExp(`(?<!:)${tag?.replaceAll('.', '\\.')}[@_-]sha256`);
  if (tag && digest && copy.test(text)) return false;
  return uses.length > 0
    ? uses.every(isNew)
    : text.includes(referenceOf({ repository, tag, digest: tag ? undefined : digest }));
}

/** Other images that got this one's tag, and so may not exist. */
async function draggedAlong(
  image: BumpImage,
  images: BumpImage[],
  manifests: Manifest[],
  render: Render,
): Promise<string[]> {
  const suspects = referencesIn(manifests).filter((reference) => {
    const { repository, tag } = splitReference(reference);
    const ours = images.some((one) => fullRepository(one.repository) === fullRepository(repository) && one.tag === tag);
    return tag === image.tag && !ours;
  });
  if (suspects.length === 0) return [];
  // A chart that demands its tag does not render without one.
  const before = new Set(referencesIn(await render([]).catch(() => [])));
  return [...new Set(suspects.filter((one) => !before.has(one)).map((one) => splitReference(one).repository))];
}
