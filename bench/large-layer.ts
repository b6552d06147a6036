import { randomBytes } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { stringify } from 'yaml';
import { check, interleave, SHIP, timed } from './measure.js';
import { newRepository, type Setting } from './setting.js';
import { faster, type Row } from './table.js';

const [FILES, BYTES_EACH] = [100, 3e6];
const SCRIPT = 'tar -cf "$WORK/layer.tar" data && crane append -b "$BASE" -f "$WORK/layer.tar" -t "$IMAGE"';

export async function* largeLayer(setting: Setting): AsyncGenerator<Row> {
  const { base, registry, dir, id } = setting.facts;
  // Hexadecimal noise shrinks to about half, as programs do.
  const files = Array.from({ length: FILES }, (_, at) => [`data/${at}`, randomBytes(BYTES_EACH / 2).toString('hex')]);
  const project = await newRepository(setting, { '.gitignore': 'data\n', 'deploy/all.yaml': '' });
  await project.write(Object.fromEntries(files));

  const contender = (tool: 'ship' | 'script') => async (round: number) => {
    const repository = `${registry}/${tool}${round}-${id}`;
    const images = [{ repository, build: { layers: { base, copy: { data: '/data' } } } }];
    const config = { name: 'large', sbom: false, images, environments: { bench: { manifests: 'deploy' } } };
    // New bytes, so that no registry or cache has the layer.
    const tag = (await project.commit('Change', { 'ship.yaml': stringify(config), 'data/new': repository })).slice(
      0,
      12,
    );
    const scratch = await mkdtemp(join(dir, 'layer-'));
    const env = { WORK: scratch, XDG_CACHE_HOME: scratch, BASE: base, IMAGE: `${repository}:${tag}` };
    const command = tool === 'ship' ? [...SHIP, 'run', 'build'] : ['sh', '-c', SCRIPT];
    const { seconds } = await timed(command, { cwd: project.dir, env });
    await rm(scratch, { recursive: true });
    const [pushed = ''] = (await execa('crane', ['ls', repository])).stdout.split('\n');
    const { layers } = JSON.parse((await execa('crane', ['manifest', `${repository}:${pushed}`])).stdout);
    check(layers.at(-1).size > (FILES * BYTES_EACH) / 2, `${repository} lacks the files`);
    return seconds;
  };
  const { ship, script } = await interleave(setting.rounds, { ship: contender('ship'), script: contender('script') });
  yield faster('a 300 MB layer, first push', ship, 'tar and crane append', script, 1);
}
