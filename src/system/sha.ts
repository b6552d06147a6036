/** A commit as ship shows it. */
export const short = (sha: string) => sha.slice(0, 12);
