import { posix } from 'node:path';
import { Parser } from 'tar/parse';
import type { ReadEntry } from 'tar/read-entry';
import { COPYRIGHT_PLACE } from './packages/copyright.js';
import { go } from './packages/go.js';
import type { Evidence } from './packages/reader.js';
import { READERS } from './packages/readers.js';
import { unpack, unreadable } from './unpack.js';

/** What one layer does to the file system. It depends on the layer's bytes alone. */
export type LayerScan = {
  found: Map<string, Evidence>;
  /** Paths at and under which nothing of the lower layers is left: whiteouts, and all that is not a folder. */
  replaced: Set<string>;
  /** Folders whose lower content is gone. The root is `.`. */
  emptied: Set<string>;
};

/** Reads a layer in one pass, and keeps only what the package readers make of it. `name` is for errors. */
export async function scanLayer(blob: AsyncIterable<Buffer>, name: string): Promise<LayerScan> {
  const found = new Map<string, Promise<Evidence>>();
  const replaced = new Set<string>();
  const emptied = new Set<string>();
  const programs = new Set<string>();
  const take = (entry: ReadEntry): boolean => {
    const path = clean(entry.path);
    const base = posix.basename(path);
    if (base === '.wh..wh..opq') emptied.add(posix.dirname(path));
    else if (base.startsWith('.wh.')) replaced.add(posix.join(posix.dirname(path), base.slice('.wh.'.length)));
    if (base.startsWith('.wh.') || entry.type === 'Directory') return false;
    replaced.add(path);
    found.delete(path);
    if (entry.type === 'SymbolicLink') {
      const link = posix.resolve('/', posix.dirname(path), entry.linkpath ?? '').slice(1);
      if (COPYRIGHT_PLACE.test(path)) found.set(path, Promise.resolve({ link }));
      return false;
    }
    const reader = READERS.find(({ matches }) => matches(path, entry.size));
    if (entry.type === 'Link') {
      const first = found.get(clean(entry.linkpath ?? ''));
      const unread =
        reader && Promise.resolve({ unread: 'a package file that is a hard link to another kind of file' });
      const same = reader || programs.has(clean(entry.linkpath ?? '')) ? (first ?? unread) : undefined;
      if (same) found.set(path, same);
      return false;
    }
    if (!reader) return false;
    if (reader === go) programs.add(path);
    found.set(
      path,
      reader.read(entry).finally(() => entry.resume()),
    );
    return true;
  };

  let damage: string | undefined;
  let whole = false;
  const parser = new Parser({
    filter: (_path, entry) => take(entry as ReadEntry),
    brotli: false,
    zstd: false,
    onwarn: (_code, message) => {
      damage ??= String(message);
    },
  });
  // An archive without entries is legal, though the parser warns of it at the end.
  parser.on('eof', () => {
    whole = damage === undefined;
  });
  const parsed = new Promise((resolve) => parser.on('end', resolve));
  await unpack(blob, name, async (chunks) => {
    for await (const chunk of chunks)
      if (!parser.write(chunk)) await new Promise((resolve) => parser.once('drain', resolve));
  });
  parser.end();
  await parsed;
  if (damage && !whole) throw unreadable(name, `is not a sound tar archive (${damage})`);
  const entries = await Promise.all([...found].map(async ([path, evidence]) => [path, await evidence] as const));
  return { found: new Map(entries.filter(([, evidence]) => Object.keys(evidence).length > 0)), replaced, emptied };
}

function clean(path: string): string {
  return posix.join('/', path).slice(1);
}
