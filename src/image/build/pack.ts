import { createHash } from 'node:crypto';
import { closeSync, createReadStream, createWriteStream, openSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { constants, createGzip } from 'node:zlib';
import { Header } from 'tar/header';
import { Pax } from 'tar/pax';
import { namingFile, ShipError } from '../../system/errors.js';
import type { Call } from '../../system/logger.js';
import { scratchFolder } from '../../system/paths.js';
import { type Content, OCI } from '../registry/formats.js';
import type { LayerFile } from './layer-files.js';

/** `diffId` is the digest of the archive before compression. */
type Layer = Content & { diffId: string };

const BLOCK = 512;
const CHUNK = 256 * 1024;
const EPOCH = new Date(0);
const BEYOND = Buffer.alloc(1);
const GZIP_SYSTEM_BYTE = 9;

export async function diffIdOf(files: Iterable<LayerFile>, call: Call): Promise<string> {
  const hash = createHash('sha256');
  const reused = Buffer.allocUnsafe(CHUNK);
  for await (const chunk of archive(files, call, () => reused.fill(0))) hash.update(chunk);
  return `sha256:${hash.digest('hex')}`;
}

/** Compresses into a scratch file: a registry wants the digest before the bytes. */
export async function packLayer(files: Iterable<LayerFile>, call: Call): Promise<Layer> {
  const file = join(scratchFolder('layer'), 'layer.tar.gz');
  const [plain, packed] = [createHash('sha256'), createHash('sha256')];
  let size = 0;
  await pipeline(
    async function* () {
      for await (const chunk of archive(files, call, () => Buffer.alloc(CHUNK))) {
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
  ).catch(namingFile(file));
  return {
    descriptor: { mediaType: OCI.layer, digest: `sha256:${packed.digest('hex')}`, size },
    diffId: `sha256:${plain.digest('hex')}`,
    open: () => createReadStream(file, { highWaterMark: CHUNK }),
  };
}

/** Small files are read several times faster synchronously, so the event loop gets its turn between chunks. */
async function* archive(files: Iterable<LayerFile>, { signal }: Call, blank: () => Buffer): AsyncGenerator<Buffer> {
  for (const chunk of tarChunks(files, blank)) {
    yield chunk;
    await nextTurn();
    signal?.throwIfAborted();
  }
}

/** Fills buffers of zeros from `blank`. Files are read straight into them, which saves a copy and its garbage. */
function* tarChunks(files: Iterable<LayerFile>, blank: () => Buffer): Generator<Buffer> {
  let chunk = blank();
  let used = 0;
  // Everything in an archive starts on a block, so a chunk is never left with less than one.
  function* advance(bytes: number): Generator<Buffer> {
    used += Math.ceil(bytes / BLOCK) * BLOCK;
    if (used < CHUNK) return;
    yield chunk;
    [chunk, used] = [blank(), 0];
  }
  for (const file of files) {
    const header = headerOf(file);
    for (let at = 0; at < header.length; at += BLOCK) yield* advance(header.copy(chunk, used, at, at + BLOCK));
    if (file.type !== 'File') continue;
    const handle = openSync(file.source, 'r');
    try {
      for (let left = file.size; left > 0; ) {
        const wanted = Math.min(left, CHUNK - used);
        if (!fill(handle, chunk, used, wanted)) throw changed(file.source);
        left -= wanted;
        yield* advance(wanted);
      }
      if (fill(handle, BEYOND, 0, 1)) throw changed(file.source);
    } finally {
      closeSync(handle);
    }
  }
  yield* advance(BLOCK);
  yield* advance(BLOCK);
  if (used > 0) yield chunk.subarray(0, used);
}

function headerOf(file: LayerFile): Buffer {
  const path = file.type === 'Directory' ? `${file.path}/` : file.path;
  const size = file.type === 'File' ? file.size : 0;
  const linkpath = file.type === 'SymbolicLink' ? file.linkpath : undefined;
  const block = Buffer.allocUnsafe(BLOCK).fill(0);
  const header = new Header({ type: file.type, mode: file.mode, path, size, linkpath, uid: 0, gid: 0, mtime: EPOCH });
  return header.encode(block) ? Buffer.concat([new Pax({ path, size, linkpath }).encode(), block]) : block;
}

/** False where the file ends first. */
function fill(handle: number, buffer: Buffer, start: number, length: number): boolean {
  for (let done = 0; done < length; ) {
    const read = readSync(handle, buffer, start + done, length - done, null);
    if (read === 0) return false;
    done += read;
  }
  return true;
}

function changed(file: string): ShipError {
  const remedy = 'Let whatever writes it finish, then run again.';
  return new ShipError({ reason: 'FileChanged', message: `${file} changed while it was being packed`, remedy });
}
