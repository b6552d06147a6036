import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { Spec, Validation } from '@cyclonedx/cyclonedx-library';
import { execa } from 'execa';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { cycloneDx } from '../../src/image/sbom/cyclonedx.js';
import { inventoryOf } from '../../src/image/sbom/inventory.js';
import { scanLayer } from '../../src/image/sbom/scan-layer.js';
import { withProgram } from '../support/sandbox.js';
import { failing, tarOf } from './fixture.js';

const npm = (name, version = '1.0.0', rest = {}) => JSON.stringify({ name, version, ...rest });
const deb = (name, status = 'install ok installed') =>
  `Package: ${name}\nStatus: ${status}\nArchitecture: amd64\nVersion: 1:2.0+b1\nDescription: x\n Package: not-one\n .\n\n`;
const scan = (...chunks) => scanLayer(Readable.from(chunks), 'layer');
const inventory = async (...layers) =>
  inventoryOf(await Promise.all(layers.map((files) => scan(gzipSync(tarOf(files))))));
const subject = { repository: 'r.test/app', digest: `sha256:${'0'.repeat(64)}` };
const purls = (found) => cycloneDx(subject, [found]).components.flatMap(({ purl }) => purl ?? []);

describe('the final file system', () => {
  const lower = { 'app/node_modules/a/package.json': npm('a'), 'app/node_modules/ab/package.json': npm('ab') };
  test.each([
    ['an empty layer', {}, ['a@1.0.0', 'ab@1.0.0']],
    ['a folder named again', { './app/': { type: 'Directory' } }, ['a@1.0.0', 'ab@1.0.0']],
    ['a whiteout of a file', { 'app/node_modules/a/.wh.package.json': '' }, ['ab@1.0.0']],
    ['a whiteout of a folder', { './app/node_modules/.wh.a': '' }, ['ab@1.0.0']],
    ['an opaque folder', { 'app/node_modules/c/package.json': npm('c'), 'app/.wh..wh..opq': '' }, ['c@1.0.0']],
    ['an opaque root', { '.wh..wh..opq': '' }, []],
    ['a link in place of a folder', { 'app/node_modules': { type: 'SymbolicLink', linkpath: '/x' } }, []],
    ['a newer file', { '/app/node_modules/a/package.json': npm('a', '2.0.0') }, ['a@2.0.0', 'ab@1.0.0']],
    ['an emptied file', { 'app/node_modules/a/package.json': '' }, ['ab@1.0.0']],
  ])('after %s', async (_, upper, expected) => {
    expect(purls(await inventory(lower, upper))).toEqual(expected.map((name) => `pkg:npm/${name}`));
  });

  test('keeps a hard link whose first name is deleted', async () => {
    const linked = { 'a/package.json': npm('a'), 'b/package.json': { type: 'Link', linkpath: 'a/package.json' } };
    expect((await inventory(linked, { '.wh.a': '' })).packages).toMatchObject([{ name: 'a', path: '/b/package.json' }]);
  });
});

describe('packages', () => {
  const files = {
    'usr/lib/os-release': 'NAME="Debian"\nVERSION_ID="12"\nID=debian\n',
    'etc/os-release': { type: 'SymbolicLink', linkpath: '../usr/lib/os-release' },
    'var/lib/dpkg/status': deb('libc6') + deb('gone', 'deinstall ok config-files') + deb('held', 'hold ok installed'),
    'var/lib/dpkg/status-old': deb('old'),
    'var/lib/dpkg/status.d/tzdata': 'Package: tzdata\nVersion: 2024a\n',
    'lib/apk/db/installed': 'C:x\nP:musl\nV:1.2.5-r0\nA:x86_64\nL:MIT AND Zlib\n\nP:zlib\nV:1.3\nL:custom\n',
    'app/package.json': npm('shop', '3.0.0', { license: 'SEE LICENSE IN x' }),
    'app/node_modules/@scope/a/package.json': npm('@scope/a', '1.0.0', { license: { type: 'MIT' } }),
    'app/node_modules/b/node_modules/@scope/a/package.json': npm('@scope/a', '1.0.0', { license: 'MIT' }),
    'app/node_modules/b/vendor/package.json': npm('vendored'),
    'app/node_modules/b/esm/package.json': '{"type":"module"}',
    'usr/share/doc/libc6': { type: 'SymbolicLink', linkpath: 'glibc' },
    'usr/share/doc/glibc/copyright': 'Format: x\n\nFiles: *\nLicense: LGPL-2.1+ or Expat\n text\n\nLicense: own\n',
    'usr/share/doc/held/copyright': 'See /usr/share/common-licenses/GPL-2.\n',
    'lib/site-packages/Zope_A-1.dist-info/METADATA':
      'Name: Zope_A.b\nVersion: 1.0\nLicense: A long\n text\nClassifier: License :: OSI Approved :: MIT License\n\nName: no',
    'lib/old.egg-info': 'Name: old\nVersion: 2\nLicense-Expression: MIT OR Zlib\n',
    'var/lib/rpm/rpmdb.sqlite': 'x'.repeat(70_000),
  };

  test('are listed once each, in a valid CycloneDX document, beside what cannot be read', async () => {
    const found = await inventory(files);
    expect(purls(found)).toEqual([
      'pkg:apk/debian/musl@1.2.5-r0?arch=x86_64&distro=debian-12',
      'pkg:apk/debian/zlib@1.3?distro=debian-12',
      'pkg:deb/debian/held@1:2.0%2Bb1?arch=amd64&distro=debian-12',
      'pkg:deb/debian/libc6@1:2.0%2Bb1?arch=amd64&distro=debian-12',
      'pkg:deb/debian/tzdata@2024a?distro=debian-12',
      'pkg:npm/%40scope/a@1.0.0',
      'pkg:npm/shop@3.0.0',
      'pkg:npm/vendored@1.0.0',
      'pkg:pypi/old@2',
      'pkg:pypi/zope-a-b@1.0',
    ]);
    const licenses = cycloneDx(subject, [found]).components.map((item) => [item.name, item.licenses]);
    expect(Object.fromEntries(licenses)).toMatchObject({
      libc6: [{ license: { id: 'LGPL-2.1-or-later' } }, { license: { id: 'MIT' } }, { license: { name: 'own' } }],
      held: [{ license: { id: 'GPL-2.0-only' } }],
      tzdata: undefined,
      old: [{ expression: 'MIT OR Zlib' }],
      'Zope_A.b': [{ license: { name: 'MIT License' } }],
    });
    expect(found.unread).toEqual([{ what: 'an rpm database', path: '/var/lib/rpm/rpmdb.sqlite' }]);
    const validator = new Validation.JsonStrictValidator(Spec.Version.v1dot6);
    expect(await validator.validate(JSON.stringify(cycloneDx(subject, [found])))).toBeNull();
  });

  test('are the same with CRLF and a BOM', async () => {
    const saved = Object.entries(files).map(([path, text]) => [
      path,
      typeof text === 'string' ? `\uFEFF${text.replaceAll('\n', '\r\n')}` : text,
    ]);
    expect(await inventory(Object.fromEntries(saved))).toEqual(await inventory(files));
  });

  test('are the same however the layer is cut into chunks, compressed or not', async () => {
    const expected = await inventory(files);
    const property = fc.asyncProperty(fc.boolean(), fc.array(fc.nat(9000), { maxLength: 30 }), async (gzip, cuts) => {
      const bytes = gzip ? gzipSync(tarOf(files)) : tarOf(files);
      const at = [0, 1, ...cuts.map((cut) => cut % bytes.length), bytes.length].sort((a, b) => a - b);
      const chunks = at.slice(1).map((end, index) => bytes.subarray(at[index], end));
      expect(inventoryOf([await scan(...chunks)])).toEqual(expected);
    });
    await fc.assert(property, { seed: 1, numRuns: 30 });
  });
});

describe('a Go program', () => {
  const counted = (text) =>
    Buffer.concat([Buffer.from([(text.length % 128) + 128, text.length >> 7]), Buffer.from(text)]);
  const info = (lines, flags = 2) =>
    Buffer.concat([
      Buffer.from(`\xff Go buildinf:\x08${String.fromCharCode(flags)}`.padEnd(32, '\0'), 'latin1'),
      counted('go1.22.1 X:boringcrypto'),
      counted(`${'s'.repeat(16)}${lines.join('\n').replaceAll(' ', '\t')}\n${'s'.repeat(16)}`),
    ]);

  /** An ELF file with one writable segment, before which it embeds another program. */
  function program(own) {
    const bytes = Buffer.alloc(300_000);
    bytes.write('\x7fELF\x02\x01', 'latin1');
    for (const [at, value] of [
      [32, 64],
      [56, 1],
      [64, 1],
      [68, 6],
      [72, 16_000],
      [96, 9000],
    ])
      bytes.writeUInt32LE(value, at);
    info(['dep x.test/embedded v1.0.0']).copy(bytes, 8000);
    own.copy(bytes, 16_000);
    return bytes;
  }

  test('is listed with its modules as replaced, wherever the chunks end', async () => {
    const lines = [
      'path x.test/app/cmd',
      'mod x.test/app (devel)',
      'dep x.test/A v2.0.0+incompatible h1:x',
      'dep x.test/b v1.0.0',
      '=> x.test/fork v1.1.0',
      'dep x.test/c v1.0.0',
      '=> ../c (devel)',
      'build -trimpath=true',
    ];
    const tar = tarOf({ a: program(info(lines)), b: { type: 'Link', linkpath: 'a' } });
    const property = fc.asyncProperty(
      fc.integer({ min: 513, max: 600 }),
      fc.integer({ min: 16_500, max: 16_800 }),
      async (first, second) => {
        const layer = await scan(tar.subarray(0, first), tar.subarray(first, second), tar.subarray(second));
        expect(purls(inventoryOf([layer, await scan(tarOf({ '.wh.a': '' }))]))).toEqual(
          ['stdlib@1.22.1', 'x.test/A@v2.0.0%2Bincompatible', 'x.test/app', 'x.test/c', 'x.test/fork@v1.1.0'].map(
            (name) => `pkg:golang/${name}`,
          ),
        );
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });

  test('that is too old to read is named', async () => {
    expect((await inventory({ old: program(info([], 0)) })).unread).toMatchObject([{ path: '/old' }]);
  });
});

withProgram('zstd')('a zstd layer', () => {
  test('is read like a gzip one', async () => {
    const files = { zeros: Buffer.alloc(3e6), 'package.json': npm('a') };
    const { stdout } = await execa('zstd', ['-c'], { input: tarOf(files), encoding: 'buffer' });
    expect(purls(inventoryOf([await scan(Buffer.from(stdout))]))).toEqual(['pkg:npm/a@1.0.0']);
  });
});

test.each([
  ['cut zstd', Buffer.from('28b52ffd0058f1ff00', 'hex')],
  ['cut gzip', gzipSync(tarOf({ a: 'a' })).subarray(0, 40)],
  ['a tar cut in a package file', tarOf({ 'package.json': ' '.repeat(3000) }).subarray(0, 1500)],
  ['no archive', Buffer.alloc(4000, 'text')],
])('a layer of %s is an error, not an empty list', async (_, bytes) => {
  await expect(scan(bytes)).rejects.toMatchObject(failing('UnreadableLayer'));
});
