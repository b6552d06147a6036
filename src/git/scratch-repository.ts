import { existsSync } from 'node:fs';
import { copyFile, mkdir, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { scratchFolder } from '../system/scratch.js';
import type { Clone } from './clone.js';
import type { Git } from './git.js';
import { asVariables, readSettings, type Settings, without } from './settings.js';

const SHA1_LENGTH = 40;
// These describe the clone's own layout, or name files whose settings are already listed.
const NOT_CARRIED = /^(core\.(repositoryformatversion|bare|worktree)$|extensions\.|include\.|includeif\.)/;
export const OVERRIDES: Settings = [
  ['core.sparsecheckout', 'false'],
  ['core.fsmonitor', ''],
  ['submodule.recurse', 'false'],
];

/** A repository to fetch into, which borrows the clone's objects and settings and leaves the clone as it is. */
export async function scratchRepository(clone: Clone): Promise<{ git: Git; dir: string }> {
  const dir = scratchFolder('git');
  const format = clone.head.length === SHA1_LENGTH ? '' : '[extensions]\nobjectformat = sha256\n';
  await Promise.all(['objects/info', 'refs', 'info'].map((folder) => mkdir(join(dir, folder), { recursive: true })));
  await Promise.all([
    writeFile(join(dir, 'HEAD'), `${clone.head}\n`),
    // A ref lets a fetch tell the remote what need not be sent.
    writeFile(join(dir, 'refs/borrowed'), `${clone.head}\n`),
    writeFile(join(dir, 'config'), `[core]\nrepositoryformatversion = 1\n${format}`),
    writeFile(join(dir, 'objects/info/alternates'), `${join(clone.commonDir, 'objects')}\n`),
    ...['shallow', 'info/attributes']
      .filter((file) => existsSync(join(clone.commonDir, file)))
      .map((file) => copyFile(join(clone.commonDir, file), join(dir, file))),
  ]);
  const git = clone.git.with({ GIT_DIR: dir, GIT_CONFIG_COUNT: undefined, GIT_CONFIG_PARAMETERS: undefined });
  const settings = [...lacking(clone, await readSettings(git)), ...OVERRIDES];
  return { git: git.with(asVariables(settings)), dir };
}

/** What the clone sees and the scratch repository does not. */
function lacking({ settings, root }: Clone, seen: Settings): Settings {
  return without(settings, seen).flatMap(([key, value]): Settings => {
    const isRelativeRemote = /^remote\..*\.url$/.test(key) && /^\.\.?[/\\]/.test(value);
    return NOT_CARRIED.test(key) ? [] : [[key, isRelativeRemote ? resolve(root, value) : value]];
  });
}
