export const MIB = 1024 * 1024;
export const LARGEST_FILE = 32 * MIB;
export const DEEPEST = 200;
/** How much aliases may add to one file. */
export const LARGEST_EXPANSION = 32 * MIB;
