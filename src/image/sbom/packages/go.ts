import type { Evidence, Package, PackageReader } from './reader.js';

type Range = [start: number, end: number];

const MAGIC = Buffer.from('\xff Go buildinf:', 'latin1');
const HEADER = 32;
const ALIGNMENT = 16;
const INLINE = 2;
const SENTINEL = 16;
const LONGEST_INFO = 1024 * 1024;
// The Go runtime alone is larger, and an executable's table of segments lies within the first page.
const SMALLEST_PROGRAM = 256 * 1024;
const PAGE = 4096;
const OTHER_EXECUTABLES = /^(4d5a|c[ef]faedfe|cafebabe)/;

/** The modules that Go's linker lists in every program. It has no name to go by, so each large file is looked at. */
export const go: PackageReader = {
  matches: (_path, size) => size >= SMALLEST_PROGRAM,
  async read(content) {
    let ranges: Range[] | undefined;
    let held: Buffer = Buffer.alloc(0);
    let start = 0;
    let evidence: Evidence | undefined;
    for await (const chunk of content) {
      if (evidence || ranges?.length === 0) continue;
      held = Buffer.concat([held, chunk]);
      if (held.length < PAGE && !ranges) continue;
      ranges ??= dataRanges(held);
      const found = search(held, start, ranges);
      evidence = found.evidence;
      held = held.subarray(found.keepFrom);
      start += found.keepFrom;
    }
    return evidence ?? {};
  },
};

/** `bytes` begin at `start` in the file. Without a result, those from `keepFrom` on must be searched again. */
function search(bytes: Buffer, start: number, ranges: Range[]): { evidence?: Evidence; keepFrom: number } {
  for (let at = bytes.indexOf(MAGIC); at >= 0; at = bytes.indexOf(MAGIC, at + 1)) {
    const offset = start + at;
    if (offset % ALIGNMENT || !ranges.some(([from, to]) => from <= offset && offset < to)) continue;
    const info = buildInfo(bytes.subarray(at));
    if (info === 'cut') return { keepFrom: at };
    if (info) return { evidence: info, keepFrom: bytes.length };
  }
  return { keepFrom: Math.max(bytes.length - MAGIC.length, 0) };
}

/** In ELF, the writable segments: a Go program that another merely embeds lies in a read-only one. */
function dataRanges(head: Buffer): Range[] {
  const magic = head.toString('hex', 0, 4);
  const everywhere: Range[] = [[0, Number.POSITIVE_INFINITY]];
  if (magic !== '7f454c46') return OTHER_EXECUTABLES.test(magic) ? everywhere : [];
  const [wide, little] = [head[4] === 2, head[5] === 1];
  const view = new DataView(head.buffer, head.byteOffset, head.length);
  const address = (at: number) => (wide ? Number(view.getBigUint64(at, little)) : view.getUint32(at, little));
  const at = wide
    ? { table: 32, count: 56, flags: 4, offset: 8, size: 32, entry: 56 }
    : { table: 28, count: 44, flags: 24, offset: 4, size: 16, entry: 32 };
  const [table, count] = [address(at.table), view.getUint16(at.count, little)];
  if (table + count * at.entry > head.length) return everywhere;
  return Array.from({ length: count }, (_, index) => table + index * at.entry)
    .filter((entry) => view.getUint32(entry, little) === 1 && view.getUint32(entry + at.flags, little) & 2)
    .map((entry) => [address(entry + at.offset), address(entry + at.offset) + address(entry + at.size)]);
}

function buildInfo(bytes: Buffer): Evidence | 'cut' | undefined {
  if (bytes.length < HEADER) return 'cut';
  const [pointerSize, flags = 0] = bytes.subarray(MAGIC.length);
  if ((pointerSize !== 4 && pointerSize !== 8) || flags > 3) return undefined;
  if (!(flags & INLINE)) return { unread: 'a program built with Go 1.17 or older' };
  const version = counted(bytes, HEADER);
  const modules = version && counted(bytes, version.end);
  if (!version || !modules) return bytes.length < LONGEST_INFO ? 'cut' : undefined;
  const toolchain = /go\d[\w.]*/.exec(version.bytes.toString())?.[0];
  if (!toolchain) return undefined;
  const listed = modulesIn(modules.bytes.subarray(SENTINEL, -SENTINEL).toString());
  return { packages: [{ type: 'golang', name: 'stdlib', version: toolchain, licenses: ['BSD-3-Clause'] }, ...listed] };
}

/** Bytes that follow their length as a varint. Undefined where `bytes` end first. */
function counted(bytes: Buffer, from: number): { bytes: Buffer; end: number } | undefined {
  let length = 0;
  for (const [index, byte] of bytes.subarray(from, from + 4).entries()) {
    length += (byte & 0x7f) << (7 * index);
    const end = from + index + 1 + length;
    if (byte < 0x80) return end <= bytes.length ? { bytes: bytes.subarray(end - length, end), end } : undefined;
  }
  return undefined;
}

function modulesIn(text: string): Package[] {
  const modules: Package[] = [];
  for (const line of text.split('\n')) {
    const [kind, path, written] = line.split('\t');
    if (!path || (kind !== 'mod' && kind !== 'dep' && kind !== '=>')) continue;
    const version = written && written !== '(devel)' ? written : kind === 'mod' ? pseudoVersion(text) : undefined;
    const replaced = kind === '=>' ? modules.pop() : undefined;
    // A replacement without a version is a folder, which names nothing.
    modules.push({ type: 'golang', name: replaced && !version ? replaced.name : path, version });
  }
  // Built outside a module, as Debian's are, a program has only its path.
  const own = /^mod\t/m.test(text) ? undefined : /^path\t(.*\..*)/m.exec(text)?.[1];
  return own ? [{ type: 'golang', name: own }, ...modules] : modules;
}

/** What Go calls an untagged commit. Only newer toolchains give it to the program's own module. */
function pseudoVersion(text: string): string | undefined {
  const [time, revision] = ['time', 'revision'].map(
    (key) => new RegExp(`^build\\tvcs\\.${key}=(.+)`, 'm').exec(text)?.[1],
  );
  return time && revision && `v0.0.0-${time.replace(/\D/g, '')}-${revision.slice(0, 12)}`;
}
