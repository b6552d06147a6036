import { expect, test } from 'vitest';
import { APP, commit, git, MANIFEST, open, published, push, read, snapshot, trailers } from './repositories.js';

const SHOP = { release: 'shop', environment: 'staging' };

test("reads a release's past from a shallow clone, and changes nothing in it", async () => {
  const { dir, first, clone } = published();
  const good = await (await open(dir)).deploy(APP, 'good');
  const config = push(dir, { 'deploy/config.yaml': 'a: 1\n' }, 'Change the config');
  for (let n = 0; n < 10; n++) git(dir, 'commit', '--allow-empty', '-m', 'Other');
  git(dir, 'push', 'origin', 'main');
  const failing = await open(dir);
  const bad = await failing.deploy(APP, 'bad');
  await failing.branch.revert(bad, 'failed');
  const shallow = clone('--depth=1');
  const before = snapshot(shallow);
  const { branch } = await open(shallow);

  const edit = { path: APP, before: read(dir), after: MANIFEST };
  const later = (await open(dir)).branch;
  const back = await later.prepare(git(dir, 'rev-parse', 'HEAD'), [edit], { ...trailers(first), rollback: true });
  await later.publish(back);

  expect(await branch.tip()).toBe(back);
  expect([await branch.contains(back, good), await branch.contains(good, back)]).toEqual([true, false]);
  expect(await branch.contains('f'.repeat(40), good)).toBe(false);
  expect(await branch.history(SHOP, 5)).toMatchObject([
    { sha: back, rollback: true, source: first, reverted: false },
    { sha: bad, reverted: true },
    { sha: good, reverted: false, author: 'ship', time: git(dir, 'log', '-1', '--format=%cI', good) },
  ]);
  expect(await branch.history(SHOP, 1)).toHaveLength(1);
  expect(await branch.history({ ...SHOP, environment: 'stag' }, 5)).toEqual([]);
  expect(read((await branch.checkoutAt(bad)).dir)).toContain('api:bad');
  expect(await branch.commitsBetween(good, back, ['deploy'])).toEqual([{ sha: config, subject: 'Change the config' }]);
  expect(await branch.commitsBetween(good, back)).toHaveLength(11);
  expect(snapshot(shallow)).toEqual(before);
});

test('copies the merge base with a branch that a shallow clone has never seen', async () => {
  const { dir, clone } = published();
  const fork = push(dir, { [APP]: 'at the fork' });
  git(dir, 'checkout', '-b', 'feature');
  commit(dir, { [APP]: 'changed' });
  for (let n = 0; n < 9; n++) git(dir, 'commit', '--allow-empty', '-m', 'More');
  git(dir, 'push', 'origin', 'feature');
  git(dir, 'checkout', 'main');
  const moved = push(dir, { [APP]: 'moved on' });
  const shallow = clone('--depth=1', '--branch=feature');
  const before = snapshot(shallow);
  const { source } = await open(shallow);
  for (const base of ['main', moved]) {
    const copy = await source.checkoutOf(base);
    expect([copy.tip, read(copy.dir)]).toEqual([fork, 'at the fork']);
  }
  for (const base of ['missing', '--all'])
    await expect(source.checkoutOf(base)).rejects.toMatchObject({ failure: { reason: 'UnknownBase' } });
  expect(snapshot(shallow)).toEqual(before);
});
