import { type Range, StringSet } from './string-set.js';

const PIECE = 6;
// Programs wrap at 60 columns or more, so each full line holds a piece.
const STRIDE = 48;
// A larger value is a file, which is known in the one form that a Secret holds it in.
const LARGEST_BYTES = 16 * 1024;
const DIGIT = /[\w+/-]/;
// A line that was wrapped, or the rest of one, which is all that its line holds after a margin.
const WRAPPED = /(?<![\w+/-])[\w+/-]{60,80}={0,2}(?=["']?\r?$)|(?<=^[ \t|>]{0,40})[\w+/-]{6,80}={0,2}(?=["']?\r?$)/gm;

/** Finds values inside base64: whatever was encoded before and after them, and wherever the lines were wrapped. */
export class Base64Set {
  readonly #forms = new StringSet(PIECE);
  readonly #pieces = new Map<string, { form: string; offset: number }[]>();

  add(bytes: Buffer): void {
    if (bytes.length > LARGEST_BYTES) {
      this.#forms.add(bytes.toString('base64'));
      return;
    }
    // Three bytes make four digits, so there are three alignments. The digits at the ends depend on the neighbours.
    const forms = [0, 1, 2].flatMap((shift) => {
      const shifted = Buffer.concat([Buffer.alloc(shift), bytes]);
      const [start, end] = [Math.ceil((shift * 4) / 3), Math.floor((shifted.length * 4) / 3)];
      return [shifted.toString('base64').slice(start, end), shifted.toString('base64url').slice(start, end)];
    });
    for (const form of new Set(forms)) {
      this.#forms.add(form);
      for (let offset = 0; offset < form.length - PIECE; offset += STRIDE) this.#addPiece(form, offset);
      this.#addPiece(form, form.length - PIECE);
    }
  }

  /** The whole runs of base64 that hold a value, or a part of one that goes on in another line. */
  find(text: string): Range[] {
    const found: Range[] = [];
    for (let [start, end] of this.#forms.find(text)) {
      if (end <= (found.at(-1)?.[1] ?? 0)) continue;
      while (DIGIT.test(text.charAt(start - 1))) start--;
      while (DIGIT.test(text.charAt(end))) end++;
      while (text[end] === '=') end++;
      found.push([start, end]);
    }
    for (const { 0: run, index } of text.matchAll(WRAPPED))
      if (this.#overlaps(run.replace(/=+$/, ''))) found.push([index, index + run.length]);
    return found;
  }

  #addPiece(form: string, offset: number): void {
    const piece = form.slice(offset, offset + PIECE);
    const places = this.#pieces.get(piece) ?? [];
    places.push({ form, offset });
    this.#pieces.set(piece, places);
  }

  #overlaps(line: string): boolean {
    for (let at = 0; at + PIECE <= line.length; at++)
      for (const { form, offset } of this.#pieces.get(line.slice(at, at + PIECE)) ?? []) {
        const before = Math.min(at, offset);
        const after = Math.min(line.length - at, form.length - offset);
        if (line.slice(at - before, at + after) === form.slice(offset - before, offset + after)) return true;
      }
    return false;
  }
}
