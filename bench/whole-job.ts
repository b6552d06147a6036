import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { stringify } from 'yaml';
import type { Repository } from '../sandbox/repository.js';
import { installDependencies, SOURCE } from './application.js';
import { check, interleave, SHIP, timed } from './measure.js';
import { checkServing, newNamespace, newRepository, type Setting, serviceObjects, yamlOf } from './setting.js';
import { faster, type Row } from './table.js';

const SCRIPT = ['sh', fileURLToPath(new URL('whole-job.sh', import.meta.url))];
const COSIGN_PASSWORD = 'for-the-benchmark';

export async function* wholeJob(setting: Setting): AsyncGenerator<Row> {
  const keys = await mkdtemp(join(setting.facts.dir, 'keys-'));
  await execa('cosign', ['generate-key-pair'], { cwd: keys, env: { COSIGN_PASSWORD } });
  const [ship, script] = [await contender(setting, SHIP, keys), await contender(setting, SCRIPT, keys)];
  const { packages, files, bytes } = ship.size;
  const work = `whole job, one file changed of ${files} (${(bytes / 1e6).toFixed(0)} MB, ${packages} packages)`;

  const warm = await interleave(setting.rounds, { ship: ship.warm, script: script.warm });
  yield faster(work, warm.ship, 'the script', warm.script, 2.5);
  const cold = await interleave(setting.rounds, { ship: ship.cold, script: script.cold });
  yield faster('the same on a cold runner: new shallow clone, no cache', cold.ship, 'the script', cold.script, 2.3);
}

async function contender(setting: Setting, command: string[], keys: string) {
  const { base, registry, dir } = setting.facts;
  const namespace = await newNamespace(setting);
  const repository = `${registry}/${namespace}`;
  const KEY = join(keys, 'cosign.key');
  const origin = await newRepository(setting, {
    ...SOURCE,
    '.gitignore': 'node_modules\n',
    'deploy/all.yaml': yamlOf(serviceObjects(repository)),
    'deploy/kustomization.yaml': stringify({ resources: ['all.yaml'] }),
    'ship.yaml': stringify({
      name: 'app',
      images: [{ repository, build: { layers: { base, copy: { app: '/app' } } } }],
      sign: { key: KEY },
      environments: { bench: { namespace, manifests: 'deploy', git: { push: true }, soak: 0 } },
    }),
  });
  const size = installDependencies(origin.dir);
  let version = 1;

  async function release(checkout: () => Promise<Repository>, cache: string): Promise<number> {
    await origin.pull();
    const tag = (await origin.publish('Change one file', { 'app/version': `${++version}\n` })).slice(0, 12);
    const env = {
      REPOSITORY: repository,
      BASE: base,
      NAMESPACE: namespace,
      WORK: keys,
      KEY,
      COSIGN_PASSWORD,
      XDG_CACHE_HOME: cache,
    };
    const { seconds } = await timed(command, { cwd: (await checkout()).dir, env });

    const image = `${repository}:${tag}`;
    await checkServing(setting, namespace, `${image}@sha256:`);
    check((await origin.remoteGit('show', 'main:deploy/kustomization.yaml')).includes(tag), `Git lacks ${tag}`);
    const verify = ['--key', join(keys, 'cosign.pub'), '--insecure-ignore-tlog', image];
    await execa('cosign', ['verify', ...verify]);
    await execa('cosign', ['verify-attestation', '--type', 'cyclonedx', ...verify]);
    const listing = await execa('crane', ['export', image, '-'], { buffer: false }).pipe('tar', ['-tf', '-']);
    check(
      listing.stdout.split('\n').filter((path) => path.includes('node_modules/')).length >= size.files,
      `${image} lacks files`,
    );
    return seconds;
  }

  async function freshClone(): Promise<Repository> {
    const clone = await origin.clone({ depth: 1 });
    installDependencies(clone.dir);
    return clone;
  }

  const newCache = () => mkdtemp(join(dir, 'cache-'));
  const cache = await newCache();
  const warm = () => release(async () => origin, cache);
  await warm();
  return { size, warm, cold: async () => release(freshClone, await newCache()) };
}
