export const unicodeEscape = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** The same JSON, with escapes for whatever would act on a terminal or a CI log. */
export function disarmJson(json: string): string {
  return json.replace(/[\u007f-\u009f\u2028-\u202e\u2066-\u2069]|#(?=#\w*\[)/g, unicodeEscape);
}
