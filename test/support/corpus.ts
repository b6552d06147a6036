import { fileURLToPath } from 'node:url';

/** Other projects' manifests, read in place. */
export const corpus = fileURLToPath(new URL('../../../shared/corpus', import.meta.url));
