import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { GitConfig } from '../config/project.js';
import { UsageError } from '../system/errors.js';
import type { Call } from '../system/logger.js';
import { scratchFolder } from '../system/paths.js';
import { BranchWriter } from './branch-writer.js';
import { Cache } from './cache.js';
import { type Clone, OVERRIDES } from './clone.js';
import { type Destination, PROTECTED } from './destination.js';
import { Git } from './git.js';
import { History, type Place } from './history.js';
import { withoutLogins } from './logins.js';
import { defaultBranchOf, listRemote, pushCommit, unreachable } from './remote.js';
import type { ManifestBranch } from './repositories.js';
import { accessTo, asVariables, readSettings, remoteOf, type Settings, urlOf, without } from './settings.js';

const REMOTE = 'ship-config';

/** The branch of `git.repository`, in a repository of this run's own. Nothing is fetched until it is asked for. */
export async function openConfigBranch(
  clone: Clone,
  projectDir: string,
  config: GitConfig & { repository: string },
): Promise<ManifestBranch> {
  const dir = scratchFolder('config');
  await Promise.all(['objects/pack', 'refs'].map((folder) => mkdir(join(dir, folder), { recursive: true })));
  await writeFile(join(dir, 'HEAD'), 'ref: refs/heads/none\n');
  const bare = new Git(dir, { GIT_DIR: dir });
  const seen = await readSettings(bare);
  const source = {
    local: without(clone.settings, seen),
    url: urlOf(clone.settings, remoteOf(clone.settings, clone.branch) ?? ''),
  };
  const access = accessTo(config.repository, projectDir, source);
  const added: Settings = [...access.settings, ...OVERRIDES, [`remote.${REMOTE}.url`, access.url]];
  const git = bare.with({ ...access.variables, ...asVariables([...inEnvironment(), ...added]) });

  const url = withoutLogins(access.url);
  const cache = new Cache(`${url}\n${config.branch ?? ''}`);
  const place = { git, dir };
  const history = new History({ scratch: async () => place, remote: REMOTE, known: await cache.restore(dir) });
  const repository = { git, settings: [...seen, ...added], history };
  return new BranchWriter(repository, config, configBranch({ place, history, cache, url }, config.branch));
}

type Opened = { place: Place; history: History; cache: Cache; url: string };

function configBranch({ place, history, cache, url }: Opened, given: string | undefined): Destination {
  const { git, dir } = place;
  let known = given;
  const branch = async (call?: Call) => {
    known ??= await findBranch(git, url, undefined, call);
    return known;
  };
  return {
    get name() {
      return known ? `${known} of ${url}` : url;
    },
    remote: { name: REMOTE, url, branch },
    async tip(call) {
      const { code, logs } = await history.update(`+refs/heads/${await branch(call)}:refs/tip`, call);
      if (code === 0) return (await readFile(join(dir, 'refs/tip'), 'utf8')).trim();
      await findBranch(git, url, known, call);
      throw unreachable(url, logs);
    },
    async advance(parent, sha, call) {
      const to = { remote: REMOTE, ref: `refs/heads/${await branch(call)}`, name: this.name, remedy: PROTECTED };
      return pushCommit(git, to, { from: parent, sha }, call);
    },
    follow: (sha) => cache.save(place, sha),
    remember: (tip) => cache.save(place, tip),
  };
}

/** `wanted`, or else the default branch, if the repository has it. */
async function findBranch(git: Git, url: string, wanted: string | undefined, call?: Call): Promise<string> {
  const found = wanted
    ? (await listRemote(git, [REMOTE, `refs/heads/${wanted}`], url, call)).includes(`\trefs/heads/${wanted}\n`) &&
      wanted
    : await defaultBranchOf(git, { name: REMOTE, url }, call);
  if (found) return found;
  throw new UsageError({
    reason: 'NoSuchBranch',
    message: `${url} has no ${wanted ? `branch ${wanted}` : 'default branch'}`,
    remedy: 'Push the manifests there, and name their branch in git.branch.',
  });
}

/** The user's own `GIT_CONFIG_*` settings, which ship's are added to. */
function inEnvironment(): Settings {
  const { env } = process;
  return Array.from({ length: Number(env.GIT_CONFIG_COUNT) || 0 }, (_, at) => [
    env[`GIT_CONFIG_KEY_${at}`] ?? '',
    env[`GIT_CONFIG_VALUE_${at}`] ?? '',
  ]);
}
