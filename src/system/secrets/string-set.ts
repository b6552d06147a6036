export type Range = [start: number, end: number];

/** Finds all its members in one pass over a text. None is shorter than `width`, which is at most 6. */
export class StringSet {
  readonly #members = new Set<string>();
  /** By the hash of a member's first `width` characters. */
  readonly #lengths = new Map<number, Set<number>>();

  constructor(private readonly width: number) {}

  add(member: string): void {
    if (member.length < this.width) return;
    let hash = 0;
    for (let at = 0; at < this.width; at++) hash = this.#roll(hash, member.charCodeAt(at));
    this.#members.add(member);
    this.#lengths.set(hash, (this.#lengths.get(hash) ?? new Set<number>()).add(member.length));
  }

  /** In the order of their starts, also those that overlap. */
  find(text: string): Range[] {
    const found: Range[] = [];
    if (this.#members.size === 0) return found;
    for (let at = 0, hash = 0; at < text.length; at++) {
      hash = this.#roll(hash, text.charCodeAt(at));
      const start = at + 1 - this.width;
      const lengths = start >= 0 && this.#lengths.get(hash);
      if (!lengths) continue;
      for (const length of lengths)
        if (start + length <= text.length && this.#members.has(text.slice(start, start + length)))
          found.push([start, start + length]);
    }
    return found;
  }

  // A character has been shifted out after `width` more.
  #roll(hash: number, code: number): number {
    return ((hash << 5) ^ code) & ((1 << (5 * this.width)) - 1);
  }
}
