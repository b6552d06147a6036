import { posix } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { Parser } from 'tar/parse';
import type { ReadEntry } from 'tar/read-entry';
import { errorCode, ShipError } from '../../failure/error.js';
import type { Evidence } from './packages/reader.js';
import { READERS } from './packages/readers.js';

/** What one layer does to the file system. It depends on the layer's bytes alone. */
export type LayerScan = {
  found: Map<string, Evidence>;
  /** Paths at and under which nothing of the lower layers is left: whiteouts, and all that is not a folder. */
  replaced: Set<string>;
  /** Folders whose lower content is gone. The root is `.`. */
  emptied: Set<string>;
};

const GZIP = '1f8b';
const ZSTD = '28b52ffd';
const CHUNK = 256 * 1024;

/** Reads a layer in one pass, and keeps only what the package readers make of it. `name` is for errors. */
export async function scanLayer(blob: AsyncIterable<Buffer>, name: string): Promise<LayerScan> {
  const found = new Map<string, Promise<Evidence>>();
  const replaced = new Set<string>();
  const emptied = new Set<string>();
  const take = (entry: ReadEntry): boolean => {
    const path = clean(entry.path);
    const base = posix.basename(path);
    if (base === '.wh..wh..opq') emptied.add(posix.dirname(path));
    else if (base.startsWith('.wh.')) replaced.add(posix.join(posix.dirname(path), base.slice('.wh.'.length)));
    if (base.startsWith('.wh.') || entry.type === 'Directory') return false;
    replaced.add(path);
    found.delete(path);
    const reader = entry.type === 'SymbolicLink' ? undefined : READERS.find(({ claims }) => claims(path));
    if (!reader) return false;
    if (entry.type === 'Link') {
      const unread = { unread: 'a package file that is a hard link to another kind of file' };
      found.set(path, found.get(clean(entry.linkpath ?? '')) ?? Promise.resolve(unread));
      return false;
    }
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
  return { found: new Map(entries), replaced, emptied };
}

/** Goes by the first bytes: media types are often wrong about compression. */
async function unpack(
  blob: AsyncIterable<Buffer>,
  name: string,
  use: (chunks: AsyncIterable<Buffer>) => Promise<void>,
) {
  const source = Readable.from(blob, { objectMode: false });
  let head = Buffer.alloc(0);
  for await (const chunk of source.iterator({ destroyOnReturn: false })) {
    head = Buffer.concat([head, chunk]);
    if (head.length >= ZSTD.length / 2) break;
  }
  async function* all() {
    yield head;
    yield* source;
  }
  const magic = head.toString('hex', 0, 4);
  try {
    if (magic === ZSTD) throw unreadable(name, 'is compressed with zstd');
    await (magic.startsWith(GZIP) ? pipeline(all, createGunzip({ chunkSize: CHUNK }), use) : use(all()));
  } catch (error) {
    throw errorCode(error)?.startsWith('Z_') ? unreadable(name, 'is not sound gzip data') : error;
  } finally {
    source.destroy();
  }
}

function clean(path: string): string {
  return posix.join('/', path).slice(1);
}

function unreadable(name: string, problem: string): ShipError {
  const remedy = 'Build the image again with gzip layers, or set `sbom: syft`.';
  return new ShipError({ reason: 'UnreadableLayer', message: `The layer ${name} ${problem}`, remedy });
}
