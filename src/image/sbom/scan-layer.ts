import { posix } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { Parser } from 'tar/parse';
import type { ReadEntry } from 'tar/read-entry';
import { errorCode, ShipError } from '../../system/errors.js';
import { go } from './packages/go.js';
import type { Evidence } from './packages/reader.js';
import { COPYRIGHT_PLACE, READERS } from './packages/readers.js';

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

const GZIP = '1f8b';
const ZSTD = '28b52ffd';
const CHUNK = 256 * 1024;
// Four bytes of zstd can stand for 128 KiB, and the decoder cannot be paused.
const ZSTD_STEP = 512;

/** Gives `use` the layer's archive. Goes by the first bytes: media types are often wrong about compression. */
async function unpack(
  blob: AsyncIterable<Buffer>,
  name: string,
  use: (chunks: AsyncIterable<Buffer>) => Promise<void>,
): Promise<void> {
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
    if (magic.startsWith(GZIP)) await pipeline(all, createGunzip({ chunkSize: CHUNK }), use);
    else await use(magic === ZSTD ? unzstd(all(), name) : all());
  } catch (error) {
    throw errorCode(error)?.startsWith('Z_') ? unreadable(name, 'is not sound gzip data') : error;
  } finally {
    source.destroy();
  }
}

async function* unzstd(chunks: AsyncIterable<Buffer>, name: string): AsyncGenerator<Buffer> {
  const { Decompress } = await import('fzstd');
  const decoded: Buffer[] = [];
  const decoder = new Decompress((bytes) => decoded.push(Buffer.from(bytes)));
  const decode = (bytes: Uint8Array, last: boolean) => {
    try {
      decoder.push(bytes, last);
    } catch {
      throw unreadable(name, 'is not sound zstd data');
    }
    return decoded.splice(0);
  };
  for await (const chunk of chunks)
    for (let at = 0; at < chunk.length; at += ZSTD_STEP) yield* decode(chunk.subarray(at, at + ZSTD_STEP), false);
  yield* decode(new Uint8Array(), true);
}

function unreadable(name: string, problem: string): ShipError {
  const remedy = 'Build and push the image again, or set `sbom: syft`.';
  return new ShipError({ reason: 'UnreadableLayer', message: `The layer ${name} ${problem}`, remedy });
}
