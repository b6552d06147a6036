import { ShipError } from '../system/errors.js';
import { short } from '../system/sha.js';
import type { Git } from './git.js';
import { revertLines } from './revert-lines.js';
import { type Entry, readEntries } from './write-commit.js';

/** The entries that take `sha` out of `tip`. Both are read from `reader`; new files are stored with `writer`. */
export async function revertEntries(
  { reader, writer }: { reader: Git; writer: Git },
  sha: string,
  tip: string,
): Promise<Entry[]> {
  const fields = await reader.fields(['diff-tree', '-r', '-z', '--no-renames', '--no-commit-id', sha]);
  const paths = fields.filter((_, index) => index % 2 === 1);
  const entries = await readEntries(reader, tip, paths);
  // latin1 keeps every byte, whatever the file's encoding.
  const read = async (id: string) => (await reader.bytes(['cat-file', 'blob', id])).toString('latin1');
  const store = (text: string) =>
    writer.text(['hash-object', '-w', '--stdin', '--no-filters'], { input: Buffer.from(text, 'latin1') });

  const revert = async (path: string, index: number): Promise<Entry[]> => {
    const [mode = '', , before = '', after = '', status] = (fields[index * 2] ?? '').slice(1).split(' ');
    const current = entries.get(path);
    if (status === 'A' ? !current : current?.id === before) return [];
    if (status === 'A' && current?.id === after) return [{ path, mode, id: before }];
    if (status !== 'M' || !current) throw conflict(sha, path);
    // Stored again, as a shallow clone may lack the old file.
    if (current.id === after) return [{ ...current, id: await store(await read(before)) }];
    const result = revertLines(...(await Promise.all([read(before), read(after), read(current.id)])));
    if ('conflict' in result) throw conflict(sha, path, result.conflict);
    return [{ ...current, id: await store(result.text) }];
  };
  return (await Promise.all(paths.map(revert))).flat();
}

function conflict(sha: string, file: string, line?: number): ShipError {
  const commit = short(sha);
  return new ShipError({
    reason: 'RevertConflict',
    message: `Commit ${commit} cannot be reverted: a later commit changed what it wrote in ${file}`,
    remedy: `Look at the later change. If ship's must still go, run \`git revert ${commit}\` and settle the conflict.`,
    file,
    line,
  });
}
