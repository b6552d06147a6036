import { fileURLToPath } from 'node:url';

/** Where a run keeps its bundle of the program. */
export const programFolder = (id: string) =>
  fileURLToPath(new URL(`../../node_modules/.cache/ship-tests/${id}`, import.meta.url));
