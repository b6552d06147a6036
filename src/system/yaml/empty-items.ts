// After a `-` with nothing in it, js-yaml takes the next item of an outer list for one of the inner list.
// So such a dash is given a filler before parsing. It may turn out to be inside a text, which then loses it again.
const FILLER = '\uE000empty\uE000';
const BARE_DASH = /^ *(?:- +)*-(?=(?:[ \t]+(?:#.*)?)?(?:[\r\n][ \t]*(?:#.*)?)*?[\r\n]( *)-\s)/gm;

export function fillEmptyItems(source: string): string {
  return source.replace(BARE_DASH, (dash, next: string) =>
    next.length < dash.length - 1 ? `${dash} ${FILLER}` : dash,
  );
}

export function withoutFiller(text: string): string | null {
  return text === FILLER ? null : text.replaceAll(` ${FILLER}`, '');
}
