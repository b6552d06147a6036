import { expect, test, vi } from 'vitest';
import { exhaustive } from '../support/sandbox.js';
import { ship } from '../support/ship.js';
import { bumpAndCommit, manifestOf, shipYaml } from './projects.js';
import { folder, git, published, push } from './repositories.js';

const COUNT = exhaustive ? 20 : 4;
const names = Array.from({ length: COUNT }, (_, index) => `service${index}`);
const filesOf = (text) => Object.fromEntries(names.map((name) => text(name)));

/** The bundled program when exhaustive. Resolves to the outcome, and the image that the manifest must then name. */
async function run(dir, name) {
  if (!exhaustive) {
    const { outcome, failure, tag } = await bumpAndCommit(dir, { file: `${name}.yaml` });
    return { outcome, failure, image: `${name}:${tag}@` };
  }
  const { json } = await ship(dir, ['deploy', '--config', `${name}.yaml`, '--output', 'json']);
  return { ...json, image: `${name}:${json.images[0]?.tag}@${json.images[0]?.digest}` };
}

test.each(['the source repository', 'a config repository'])(
  `${COUNT} runs for different services push to %s at once, and every bump is there`,
  { timeout: exhaustive ? 900_000 : undefined },
  async (where) => {
    vi.stubEnv('XDG_CACHE_HOME', folder());
    // All in one file, so that no push could land without the others' edits.
    const manifests = { 'deploy/all.yaml': names.map(manifestOf).join('---\n') };
    const config = where === 'a config repository' ? published(manifests) : undefined;
    const settings = { repository: config?.remote };
    const source = published({
      ...manifests,
      ...filesOf((name) => [`${name}.yaml`, shipYaml(name, settings, 'deploy/all.yaml')]),
    });
    const clones = names.map(() => source.clone('--depth=1'));
    const results = await Promise.all(names.map((name, index) => run(clones[index], name)));

    expect(results.map(({ outcome, failure }) => failure ?? outcome)).toEqual(names.map(() => 'committed'));
    const { remote } = config ?? source;
    const documents = git(remote, 'show', 'main:deploy/all.yaml').split('---\n');
    expect(documents).toEqual(results.map(({ image }) => expect.stringContaining(image)));
    expect(git(remote, 'rev-list', '--count', 'main')).toBe(String(COUNT + 1));
  },
);

test('of runs for one service at once, the newest commit wins', async () => {
  const config = published({ 'deploy/app.yaml': manifestOf('shop') });
  const source = published({ 'ship.yaml': shipYaml('shop', { repository: config.remote }) });
  const clones = [2, 3, 4].map(
    (version) => push(source.dir, { 'src/main.js': `${version}` }) && source.clone('--depth=1'),
  );
  const results = await Promise.all(clones.reverse().map((dir) => bumpAndCommit(dir)));
  expect(results.map(({ outcome }) => outcome).join()).toMatch(/^committed(,committed|,superseded){2}$/);
  expect(git(config.remote, 'show', 'main:deploy/app.yaml')).toContain(results[0].tag);
});
