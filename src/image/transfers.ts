const PACE_MS = 100;

/** Adds up the bytes of blobs that move at once, for one line of progress. */
export class Transfers {
  private readonly blobs = new Map<string, { moved: number; size: number }>();
  private shownAt = 0;

  constructor(
    private readonly verb: string,
    private readonly progress: (text: string) => void,
  ) {}

  /** Passes `chunks` on. A blob that is tried again counts from its start. */
  async *count(
    { digest, size }: { digest: string; size: number },
    chunks: Iterable<Buffer> | AsyncIterable<Buffer>,
  ): AsyncGenerator<Buffer> {
    const blob = { moved: 0, size };
    this.blobs.set(digest, blob);
    for await (const chunk of chunks) {
      blob.moved += chunk.length;
      if (Date.now() - this.shownAt >= PACE_MS) this.show();
      yield chunk;
    }
  }

  private show(): void {
    const total = (field: 'moved' | 'size') =>
      ([...this.blobs.values()].reduce((sum, blob) => sum + blob[field], 0) / 1e6).toFixed(1);
    if (total('size') === '0.0') return;
    this.shownAt = Date.now();
    this.progress(`${this.verb} ${total('moved')} of ${total('size')} MB`);
  }
}
