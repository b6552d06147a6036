const word = (words: string) => new RegExp(`(?<=^|[-_./])(${words})(?=$|[-_./])`, 'i');

const PRODUCTION = word('(?<!(pre|non)[-_])(prod(uction)?|prd|live)');
/** The fittest for a deploy on every push first. */
const TRIALS = ['stag(e|ing)|stg', 'dev(elop(ment)?)?', 'test(ing)?|qa|uat|(pre|non)-?prod'].map(word);

/** The name of the only environment, where the repository gives it none. */
export const ONLY = 'default';

/** Of an environment's name, and of a path, namespace or context alike. */
export const isProduction = (text: string) => PRODUCTION.test(text);

/** The word of a file's or folder's name that stands for an environment. */
export const environmentIn = (text: string) =>
  [PRODUCTION, ...TRIALS, word('local')].map((pattern) => pattern.exec(text)?.[0].toLowerCase()).find(Boolean);

/** The environment that may be deployed unasked. A name that says nothing, such as `eu`, may well be production. */
export const trialEnvironment = (names: string[]) =>
  [...TRIALS, word(ONLY)].flatMap((pattern) => names.filter((name) => pattern.test(name) && !isProduction(name)))[0];

/** As a name for Kubernetes and for a shell alike. */
export function dnsLabel(text: string): string {
  const label = text
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .replace(/^[^a-z]+/, '');
  return label.slice(0, 40).replace(/-$/, '') || 'app';
}
