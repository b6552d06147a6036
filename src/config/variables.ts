import { isRecord, type Path } from '../system/data.js';

export const VARIABLE = /\$(\$?)\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g;

export type Variables = Record<string, string | undefined>;

export type Expansion = {
  variables: Variables;
  /** Called for each variable that is read. */
  onRead?(name: string, value: string, path: Path): void;
  /** Gives the text that stands for a variable which is not set, or throws. */
  onMissing(name: string, path: Path): string;
};

/** Replaces `${NAME}` and `${NAME:-default}` in every string. `$${NAME}` stands for the text `${NAME}`. */
export function expand(value: unknown, expansion: Expansion, path: Path = []): unknown {
  if (Array.isArray(value)) return value.map((item, index) => expand(item, expansion, [...path, index]));
  if (isRecord(value)) {
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, expand(item, expansion, [...path, key])]),
    );
  }
  if (typeof value !== 'string') return value;
  return value.replace(VARIABLE, (whole, escaped: string, name: string, fallback: string | undefined) => {
    if (escaped) return whole.slice(1);
    const found = expansion.variables[name];
    if (found || (found === '' && fallback === undefined)) {
      expansion.onRead?.(name, found, path);
      return found;
    }
    return fallback ?? expansion.onMissing(name, path);
  });
}

/** Puts a word in the place of each variable that is not set, for a value that must only have the right form. */
export function withPlaceholders(value: unknown): unknown {
  const placeheld = (text: string) =>
    text.replace(VARIABLE, (whole, escaped: string, name: string, fallback: string | undefined) =>
      escaped || fallback !== undefined || process.env[name] !== undefined ? whole : 'unset',
    );
  return JSON.parse(JSON.stringify(value), (_key, item: unknown) =>
    typeof item === 'string' ? placeheld(item) : item,
  );
}

export const variablesIn = (text: string) => [
  ...new Set([...text.matchAll(VARIABLE)].flatMap(([, escaped, name = '']) => (escaped ? [] : name))),
];

export function hasVariable(value: unknown): boolean {
  return typeof value === 'string' && value.search(VARIABLE) >= 0;
}

/** A step's own variables exist only once it runs, so in a command they are left for then. */
export function isLeftForStep(name: string, path: Path): boolean {
  return name.startsWith('SHIP_') && ['run', 'undo'].includes(String(path.at(-2)));
}

export function withStepVariables(command: readonly string[], variables: Variables): string[] {
  return command.map((word) => word.replace(/\$\{(SHIP_\w+)\}/g, (whole, name: string) => variables[name] ?? whole));
}

/** `written` is a command before its variables were read, which is how it is shown: any of them may be secret. */
export type AsWritten = { written?: string };

/** `entry` is a step or a check as its file has it. */
export function asWritten(entry: unknown): AsWritten {
  const run = isRecord(entry) && entry.run;
  return Array.isArray(run) && run.some(hasVariable) ? { written: run.join(' ') } : {};
}
