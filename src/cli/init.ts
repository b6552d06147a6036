import { existsSync } from 'node:fs';
import { mkdir, realpath, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { REPOSITORY } from '../config/image-schema.js';
import { environmentNames, loadSettings } from '../config/load.js';
import { openSource } from '../git/source.js';
import { type InitOptions, planInit } from '../operations/init/plan.js';
import { safe } from '../report/safe-text.js';
import { namingFile, usage } from '../system/errors.js';
import type { Flags } from './flags.js';
import { printDocument } from './output.js';

type InitFlags = Flags & Pick<InitOptions, 'repository' | 'base' | 'ci'>;

export async function initCommand(_args: string[], flags: InitFlags): Promise<number> {
  const dir = await realpath(dirname(flags.config ?? 'ship.yaml'));
  const config = flags.config ? basename(flags.config) : existsSync('ship.yml') ? 'ship.yml' : 'ship.yaml';
  const settings = existsSync(join(dir, config)) ? await loadSettings(join(dir, config)) : undefined;
  const repository = flags.repository ?? flags.image?.[0]?.split('=').at(-1) ?? settings?.images[0]?.repository;
  if (repository !== undefined && !REPOSITORY.test(repository)) {
    const remedy = 'Write it in lower case and without a tag, as in registry.example.com/shop/api.';
    throw usage(`"${repository}" is not an image repository`, remedy);
  }
  if (flags.base !== undefined && !/^[\w][\w.:/@-]*$/.test(flags.base)) {
    throw usage(`"${flags.base}" is not an image`, 'Write it as in --base node:22-slim.');
  }

  const source = await openSource(dir)
    .then((opened) => opened.state())
    .catch(() => undefined);
  const environments = settings && (await environmentNames(settings.file));
  const { files, notes } = await planInit({ dir, source, repository, base: flags.base, ci: flags.ci, environments });
  if (!source) notes.push('ship deploys commits, and there is none here yet: git init && git add . && git commit');

  const [written, kept]: [string[], string[]] = [[], []];
  for (const [planned, text] of Object.entries(files)) {
    const file = planned === 'ship.yaml' ? config : planned;
    const path = join(dir, file);
    (existsSync(path) ? kept : written).push(file);
    if (flags.dryRun || kept.includes(file)) continue;
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, text, { flag: 'wx' }).catch(namingFile(path));
  }

  const lines = [
    ...written.map((file) => `${flags.dryRun ? 'would write' : 'wrote'}  ${file}`),
    ...kept.map((file) => `kept   ${file}`),
    '',
    ...notes,
    `Look over ${config}, then see what a deploy would do with: ship --dry-run`,
  ];
  printDocument(
    { outcome: flags.dryRun ? 'planned' : 'done', written, kept, notes },
    () => `${safe(lines.join('\n'))}\n`,
    flags,
  );
  return 0;
}
