import { isRecord } from './data.js';
export const unicodeEscape = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** The same JSON, with escapes for whatever would act on a terminal or a CI log. */
export function disarmJson(json: string): string {
  return json.replace(/[\u007f-\u009f\u2028-\u202e\u2066-\u2069]|#(?=#\w*\[)/g, unicodeEscape);
}

/** Plain data. The fields of a Kubernetes object are `unknown`, so only the top level is checked. */
export type Json = string | number | boolean | null | readonly unknown[] | { readonly [key: string]: unknown };

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Undefined where `bytes` are not one JSON object. */
export function jsonObject(bytes: Buffer | string): Record<string, unknown> | undefined {
  const value = parseJson(bytes.toString().replace(/^\uFEFF/, ''));
  return isRecord(value) ? value : undefined;
}
