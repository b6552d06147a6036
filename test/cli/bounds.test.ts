import { existsSync, writeFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, it } from 'vitest';
import { readConfigDocument } from '../../src/config/document.js';
import { failureOf, namingFile } from '../../src/system/errors.js';
import { scratch } from '../support/sandbox.js';
import { program } from '../support/ship.js';

describe.runIf(existsSync('/dev/full'))('a full disk', () => {
  const shell = async (script) =>
    execa('sh', ['-c', script, 'sh', process.execPath, await program()], { cwd: scratch(), reject: false });

  it.each(['"$@" --help >/dev/full', '"$@" --version >/dev/full', 'ulimit -f 1; "$@" --help >cut'])(
    'fails %s',
    async (script) => {
      const stderr = expect.stringMatching(/^error: standard output could not be written/);
      expect(await shell(script)).toMatchObject({ exitCode: 1, stderr });
    },
  );

  it('is not what a reader that has gone away is taken for', async () => {
    expect((await shell('("$@" --help; echo "exit $?" >&2) | true')).stderr).toBe('exit 0');
  });

  it('is named by the file, or else by the temporary folder', async () => {
    const write = () => writeFile('/dev/full', 'text');
    expect(await write().catch(namingFile('/dev/full')).catch(failureOf)).toMatchObject({
      message: expect.stringContaining('/dev/full'),
      remedy: 'Free space on the disk that holds /dev/full.',
    });
    expect(await write().catch(failureOf)).toMatchObject({ remedy: expect.stringContaining(tmpdir()) });
  });
});

it.each([
  ['an alias inside its anchor', 'a: &a\n  b: [*a]\n', /inside its own anchor/],
  ['a merge of itself', 'a: &a\n  <<: *a\n', /inside its own anchor/],
  ['deep nesting', `a: ${'['.repeat(500)}${']'.repeat(500)}`, /nested/],
  ['nesting that the parser gives up on', `a: ${'['.repeat(20_000)}${']'.repeat(20_000)}`, /nested|not valid/],
])('a config file with %s is refused', async (_name, text, message) => {
  const file = join(scratch(), 'ship.yaml');
  writeFileSync(file, text);
  await expect(readConfigDocument(file, '')).rejects.toMatchObject({
    failure: { reason: 'InvalidConfig', message: expect.stringMatching(message) },
  });
});
