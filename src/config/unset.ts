import type * as z from 'zod';
import { isRecord, type Path, pick } from '../system/data.js';
import type { Failure } from '../system/errors.js';
import { UsageError } from '../system/errors.js';
import { interpret, unsetVariableIn } from './check.js';
import type { ConfigDocument } from './document.js';
import { type Expansion, withPlaceholders } from './variables.js';

/** By key of `ship.yaml`: a variable in it that is not set, and that this command may not need. */
export type Unset = Record<string, Failure | undefined>;

/** Without these, no command knows which release is meant, or how it is guarded. */
const ALWAYS_NEEDED =
  /^(name|release|context|clusters|namespace|delivery|application|argocd|targetContext|git|confirm|branches)$/;

/** For `needed`: all but what only a build reads. */
export const ALL_BUT_BUILD: readonly string[] = [];

/** Reads the variables that a command needs, and notes the others that are not set. */
export class VariableReader {
  readonly unset: Unset = {};

  /** `needed` are keys of `ship.yaml`. Absent: all but `notify`, whose failure is a warning. */
  constructor(private readonly needed?: readonly string[]) {}

  /** A map of keys. What cannot be read is left out: a key, or the entry of a list. */
  keys<Schema extends z.ZodType>(schema: Schema, document: ConfigDocument, value = document.value): z.output<Schema> {
    const readable = ([key, item]: [string, unknown]): [string, unknown][] => {
      if (!this.#lacks(key, document, item, [key])) return [[key, item]];
      if (key === 'manifests') return [[key, withPlaceholders(item)]];
      return Array.isArray(item) ? [[key, item.filter((one) => !unsetVariableIn(document, one, [key, 0]))]] : [];
    };
    const kept = isRecord(value) ? Object.fromEntries(Object.entries(value).flatMap(readable)) : value;
    return interpret(schema, document, { value: kept });
  }

  /** A whole document that stands for `key`. */
  whole<Schema extends z.ZodType>(key: string, schema: Schema, document: ConfigDocument, onRead: Expansion['onRead']) {
    const written = document.value;
    const spared = this.needed === ALL_BUT_BUILD && isRecord(written);
    const value = spared ? { ...written, ...(withPlaceholders(pick(written, ['tag', 'build'])) as object) } : written;
    return interpret(schema, document, {
      value: this.#lacks(key, document, value, []) ? withPlaceholders(value) : value,
      onRead,
    });
  }

  #lacks(key: string, document: ConfigDocument, value: unknown, at: Path): boolean {
    const isNeeded = this.needed && this.needed !== ALL_BUT_BUILD ? this.needed.includes(key) : key !== 'notify';
    if (ALWAYS_NEEDED.test(key) || isNeeded) return false;
    const failure = unsetVariableIn(document, value, at);
    if (failure) this.unset[key] ??= failure;
    return failure !== undefined;
  }
}

/** For what turns out to need one of these keys after all. */
export function requireVariables({ unset = {} }: { unset?: Unset }, ...keys: string[]): void {
  const failure = keys.map((key) => unset[key]).find(Boolean);
  if (failure) throw new UsageError(failure);
}
