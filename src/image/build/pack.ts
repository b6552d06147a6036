import { createHash } from 'node:crypto';
import { closeSync, createReadStream, createWriteStream, openSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { constants, createGzip } from 'node:zlib';
import { Header } from 'tar/header';
import { Pax } from 'tar/pax';
import { ShipError } from '../../failure/error.js';
import type { Call } from '../../process/call.js';
import { scratchFolder } from '../../process/scratch.js';
import { type Content, OCI } from '../registry/formats.js';
import type { LayerFile } from './layer-files.js';

/** `diffId` is the digest of the archive before compression. */
export type Layer = Content & { diffId: string };

const BLOCK = 512;
const CHUNK = 256 * 1024;
const EPOCH = new Date(0);
const GZIP_SYSTEM_BYTE = 9;

export async function diffIdOf(files: Iterable<LayerFile>, call: Call): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of archive(files, call)) hash.update(chunk);
  return `sha256:${hash.digest('hex')}`;
}

/** Compresses into a scratch file: a registry wants the digest before the bytes. */
export async function packLayer(files: Iterable<LayerFile>, call: Call): Promise<Layer> {
  const file = join(scratchFolder('layer'), 'layer.tar.gz');
  const [plain, packed] = [createHash('sha256'), createHash('sha256')];
  let size = 0;
  await pipeline(
    async function* () {
      for await (const chunk of archive(files, call)) {
        plain.update(chunk);
        yield chunk;
      }
    },
    createGzip({ level: constants.Z_BEST_SPEED, chunkSize: CHUNK }),
    async function* (chunks: AsyncIterable<Buffer>) {
      for await (const chunk of chunks) {
        // zlib writes the operating system into the header; 255 is "unknown".
        if (size === 0) chunk[GZIP_SYSTEM_BYTE] = 255;
        size += chunk.length;
        packed.update(chunk);
        yield chunk;
      }
    },
    createWriteStream(file),
  );
  return {
    descriptor: { mediaType: OCI.layer, digest: `sha256:${packed.digest('hex')}`, size },
    diffId: `sha256:${plain.digest('hex')}`,
    open: () => createReadStream(file, { highWaterMark: CHUNK }),
  };
}

/** Small files are read several times faster synchronously, so the event loop gets its turn between chunks. */
async function* archive(files: Iterable<LayerFile>, { signal }: Call): AsyncGenerator<Buffer> {
  let held: Buffer[] = [];
  let size = 0;
  for (const part of tarParts(files)) {
    held.push(part);
    size += part.length;
    if (size < CHUNK) continue;
    yield Buffer.concat(held);
    [held, size] = [[], 0];
    await nextTurn();
    signal?.throwIfAborted();
  }
  if (size) yield Buffer.concat(held);
}

function* tarParts(files: Iterable<LayerFile>): Generator<Buffer> {
  for (const file of files) {
    const path = file.type === 'Directory' ? `${file.path}/` : file.path;
    const size = file.type === 'File' ? file.size : 0;
    const linkpath = file.type === 'SymbolicLink' ? file.linkpath : undefined;
    const block = Buffer.alloc(BLOCK);
    const header = new Header({ type: file.type, mode: file.mode, path, size, linkpath, uid: 0, gid: 0, mtime: EPOCH });
    if (header.encode(block)) yield new Pax({ path, size, linkpath }).encode();
    yield block;
    if (file.type === 'File') yield* contentOf(file.source, size);
    if (size % BLOCK) yield Buffer.alloc(BLOCK - (size % BLOCK));
  }
  yield Buffer.alloc(2 * BLOCK);
}

function* contentOf(file: string, size: number): Generator<Buffer> {
  const handle = openSync(file, 'r');
  try {
    let left = size;
    for (;;) {
      // Asking for one byte more shows a file that has grown.
      const buffer = Buffer.allocUnsafe(Math.min(left + 1, CHUNK));
      const read = readSync(handle, buffer);
      if (read > left || (read === 0 && left > 0)) throw changed(file);
      left -= read;
      yield buffer.subarray(0, read);
      if (left === 0 && read < buffer.length) return;
    }
  } finally {
    closeSync(handle);
  }
}

function changed(file: string): ShipError {
  const remedy = 'Let whatever writes it finish, then run again.';
  return new ShipError({ reason: 'FileChanged', message: `${file} changed while it was being packed`, remedy });
}
