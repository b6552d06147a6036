import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { copyFile, mkdir, mkdtemp, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { cachePath } from '../system/paths.js';
import type { Place } from './history.js';

const SNAPSHOT = /^(\d{13})-([0-9a-f]{40})$/;
const DRAFT = /^draft-(\d{13})-/;
const ABANDONED_MS = 3_600_000;
const CHECKSUM_BYTES = 20;
// Tells an empty boundary from a file that was cut short.
const END = 'end\n';

/**
 * Snapshots of one branch: folders with a pack and the shallow boundary. Each appears whole, by a rename, and never
 * changes, so there is no lock to wait for or to leave behind. Whatever goes wrong here costs only a fetch.
 */
export class Cache {
  private readonly dir: string;

  /** `key` holds no login. */
  constructor(key: string) {
    this.dir = cachePath('git', hash('sha256', key).slice(0, 32));
  }

  /** Fills an empty repository from the newest snapshot, and gives its tip. Writes nothing to the cache. */
  async restore(into: string): Promise<string | undefined> {
    const [newest, , tip] = (await this.names()).map((name) => SNAPSHOT.exec(name)).findLast(Boolean) ?? [];
    const files = newest && (await readSnapshot(join(this.dir, newest)).catch(() => undefined));
    if (!files) return undefined;
    const shallow = files.shallow.length > 0 ? [writeFile(join(into, 'shallow'), files.shallow)] : [];
    await Promise.all([
      ...shallow,
      ...files.pack.map(({ name, bytes }) => writeFile(join(into, 'objects/pack', name), bytes)),
      // A ref lets a fetch tell the remote what need not be sent.
      writeFile(join(into, 'refs/cached'), `${tip}\n`),
    ]);
    return tip;
  }

  async save(from: Place, tip: string): Promise<void> {
    // The cache may be read-only or full, or a racer may have been quicker.
    await this.write(from, tip).catch(() => {});
  }

  private async write({ git, dir }: Place, tip: string): Promise<void> {
    await mkdir(this.dir, { recursive: true, mode: 0o700 });
    const now = Date.now();
    const name = `${now}-${tip}`;
    const draft = await mkdtemp(join(this.dir, `draft-${now}-`));
    try {
      const shallow = existsSync(join(dir, 'shallow')) ? await readFile(join(dir, 'shallow'), 'utf8') : '';
      await writeFile(join(draft, 'shallow'), `${shallow}${END}`);
      // Git makes the pack among the objects and then renames it, which cannot cross file systems.
      const packing = ['pack-objects', '--revs', '--quiet', '--delta-base-offset', join(dir, 'snapshot')];
      const id = await git.text(['-c', 'pack.packSizeLimit=0', ...packing], { input: `${tip}\n` });
      for (const ending of ['pack', 'idx'])
        await copyFile(join(dir, `snapshot-${id}.${ending}`), join(draft, `pack-${id}.${ending}`));
      await rename(draft, join(this.dir, name));
    } finally {
      await rm(draft, { recursive: true, force: true });
    }
    const isSpent = (other: string) =>
      SNAPSHOT.test(other) ? other < name : Number(DRAFT.exec(other)?.[1]) < now - ABANDONED_MS;
    for (const other of (await this.names()).filter(isSpent))
      await rm(join(this.dir, other), { recursive: true, force: true });
  }

  private async names(): Promise<string[]> {
    return (await readdir(this.dir).catch(() => [])).sort();
  }
}

/** Undefined where it is damaged, or was deleted while it was read. */
async function readSnapshot(dir: string) {
  const names = (await readdir(dir)).filter((name) => /^pack-\w+\.(pack|idx)$/.test(name));
  const pack = await Promise.all(names.map(async (name) => ({ name, bytes: await readFile(join(dir, name)) })));
  const shallow = await readFile(join(dir, 'shallow'), 'utf8');
  // Both of a pack's files end in a checksum of the rest.
  const isWhole = ({ bytes }: { bytes: Buffer }) =>
    hash('sha1', bytes.subarray(0, -CHECKSUM_BYTES), 'buffer').equals(bytes.subarray(-CHECKSUM_BYTES));
  return pack.length === 2 && pack.every(isWhole) && shallow.endsWith(END)
    ? { pack, shallow: shallow.slice(0, -END.length) }
    : undefined;
}
