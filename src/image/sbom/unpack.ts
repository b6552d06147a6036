import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { errorCode, ShipError } from '../../system/errors.js';

const GZIP = '1f8b';
const ZSTD = '28b52ffd';
const CHUNK = 256 * 1024;
// Four bytes of zstd can stand for 128 KiB, and the decoder cannot be paused.
const ZSTD_STEP = 512;

/** Gives `use` the layer's archive. Goes by the first bytes: media types are often wrong about compression. */
export async function unpack(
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

export function unreadable(name: string, problem: string): ShipError {
  const remedy = 'Build and push the image again, or set `sbom: syft`.';
  return new ShipError({ reason: 'UnreadableLayer', message: `The layer ${name} ${problem}`, remedy });
}
