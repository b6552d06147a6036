import { existsSync } from 'node:fs';
import { mkdir, realpath, writeFile } from 'node:fs/promises';
import { basename, dirname, join, relative, sep } from 'node:path';
import { readConfigDocument } from '../config/document.js';
import { REPOSITORY } from '../config/image-schema.js';
import { loadSettings } from '../config/load.js';
import { openSource } from '../git/source.js';
import { type InitOptions, planInit } from '../operations/init/plan.js';
import { wrapped } from '../report/layout.js';
import { safe } from '../report/safe-text.js';
import { failureOf, namingFile, usage } from '../system/errors.js';
import { scratchFolder } from '../system/paths.js';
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

  const git = await gitFacts(dir);
  const given = settings && (await readConfigDocument(settings.file, '')).value;
  const { files, notes, environment } = await planInit({
    dir,
    git,
    repository,
    base: flags.base,
    ci: flags.ci,
    config: given,
  });
  if (!settings) await checkLoads(files['ship.yaml'] ?? '');
  if (!git) notes.push('ship deploys commits, and there is none here yet: git init && git add . && git commit');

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
    ...[...notes, `Look over ${config}, then see what a deploy would do: ship deploy ${environment} --dry-run`].map(
      (note) => wrapped(`- ${note}`, process.stdout.columns),
    ),
  ];
  printDocument(
    { outcome: flags.dryRun ? 'planned' : 'done', written, kept, notes },
    () => `${safe(lines.join('\n'))}\n`,
    flags,
  );
  return 0;
}

/** Undefined where there is no commit. It asks no remote. */
async function gitFacts(dir: string): Promise<InitOptions['git']> {
  const source = await openSource(dir).catch(() => undefined);
  if (!source) return undefined;
  const remote = `refs/remotes/${source.remote}/`;
  const usual = [remote, 'refs/heads/'].flatMap((prefix) => [`${prefix}main`, `${prefix}master`]);
  const refs = await source.clone.git.text([
    'for-each-ref',
    '--format=%(refname) %(symref)',
    `${remote}HEAD`,
    ...usual,
  ]);
  const known = refs.split(/\s+/);
  const named = known.includes(`${remote}HEAD`) ? known[known.indexOf(`${remote}HEAD`) + 1] : undefined;
  const ref = named ?? usual.find((one) => known.includes(one));
  const forced = await source.clone.git.text([
    '-C',
    dir,
    'ls-files',
    '-z',
    '--cached',
    '--ignored',
    '--exclude-standard',
  ]);
  return {
    forced: forced.split('\0').filter(Boolean),
    url: (await source.state()).url,
    folder: relative(source.root, dir).replaceAll(sep, '/'),
    branch: ref?.replace(remote, '').replace('refs/heads/', '') ?? source.branch,
  };
}

/** What came from the repository's files may be nothing that ship.yaml can hold. */
async function checkLoads(text: string): Promise<void> {
  const file = join(scratchFolder('init'), 'ship.yaml');
  await writeFile(file, text);
  await loadSettings(file).catch((error: unknown) => {
    throw usage(
      `nothing was written, as this ship.yaml would not load: ${failureOf(error).message}\n\n${text}`,
      'Save it as ship.yaml, correct it, and run ship init again for the other files.',
    );
  });
}
