import { distance } from 'fastest-levenshtein';

/** The known word that `word` was probably meant to be. */
export function nearest(word: string, known: readonly string[]): string | undefined {
  const [best] = known
    .map((candidate) => ({ candidate, edits: distance(word.toLowerCase(), candidate.toLowerCase()) }))
    .sort(
      (a, b) =>
        a.edits - b.edits || Math.abs(a.candidate.length - word.length) - Math.abs(b.candidate.length - word.length),
    );
  if (best && best.edits <= Math.max(2, word.length / 3)) return best.candidate;
  return known.find((candidate) => word.length > 2 && candidate.startsWith(word.slice(0, 4)));
}

/** A remedy for a name that is not among `known`. */
export function chooseFrom(word: string, known: readonly string[]): string {
  const meant = nearest(word, known);
  return meant ? `Did you mean "${meant}"?` : `Use one of: ${known.join(', ')}.`;
}
