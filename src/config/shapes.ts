import * as z from 'zod';
import { chooseFrom } from '../system/nearest.js';
import { parseDuration } from '../system/quantities.js';
import { NAME_PATTERN, NAME_REMEDY } from './names.js';

// Compiling a parser takes longer than reading one small file without it.
z.config({ jitless: true });

// Every custom message here is a remedy: what to write instead.

/** A map that refuses unknown keys, and names the nearest known one. */
export function map<Shape extends z.ZodRawShape>(shape: Shape) {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys' ? chooseFrom(issue.keys[0] ?? '', Object.keys(shape)) : undefined,
  });
}

export function exactlyOneOf(...keys: string[]) {
  return z.refine<Record<string, unknown>>((value) => keys.filter((key) => value[key] !== undefined).length === 1, {
    error: `Give exactly one of: ${keys.join(', ')}.`,
  });
}

export function oneOf<const Words extends readonly [string, ...string[]]>(...words: Words) {
  return z.enum(words, { error: (issue) => chooseFrom(String(issue.input), words) });
}

export const scalar = z.union([z.string(), z.number(), z.boolean()]);

/** YAML makes a number of `8080` and a boolean of `true`; here they are text. */
export const text = scalar.transform(String);

export const word = text.pipe(z.string().min(1, 'Write a value, or leave the key out.'));

export const flag = z.union([z.boolean(), z.stringbool({ error: 'Write true or false.' })]);

export function wholeNumber(least: number, most: number) {
  const error = `Write a whole number from ${least} to ${most}.`;
  return z.union([z.number(), z.string()]).transform(Number).pipe(z.int(error).min(least, error).max(most, error));
}

export const duration = text
  .transform(parseDuration)
  .pipe(z.number('Write a duration with its unit, such as 90s or 5m.'));

export const timeLimit = duration.pipe(z.number().positive('Write a duration above zero, such as 90s or 5m.'));

export const command = z
  .array(text, 'Write a list, such as [npm, run, smoke]. For shell syntax, write [sh, -c, "…"].')
  .min(1, 'Name the program to run.');

/** One item, or a list of them. */
export function oneOrMore<Item extends z.ZodType>(item: Item) {
  return z.union([z.array(item), item.transform((one) => [one])]);
}

export const dnsName = text.pipe(z.string().regex(NAME_PATTERN, NAME_REMEDY));

export const address = text.pipe(z.url({ protocol: /^https?$/, error: 'Write an http:// or https:// address.' }));
