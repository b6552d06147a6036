import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { APP, folder, git, MANIFEST, open, published, read, trailers, write } from './repositories.js';

test('kill -9 of the whole process group while the checkout follows leaves it usable, and revertible', async () => {
  const { dir, remote, clone, first } = published({ '.gitattributes': '*.yaml filter=kill\n' });
  const from = (file) => JSON.stringify(new URL(`../../src/git/${file}.ts`, import.meta.url).href);
  const edit = { path: APP, before: MANIFEST, after: MANIFEST.replace('old', 'new') };
  const tools = folder();
  write(tools, {
    'deploy.mjs': `
      import { openBranch } from ${from('branch')};
      import { openSource } from ${from('source')};
      const [dir, tip, edit, trailers] = ${JSON.stringify([dir, first, edit, trailers(first)])};
      process.env.DEPLOY_PID = process.pid;
      const branch = await openBranch({ source: await openSource(dir), dir, config: { push: true } });
      await branch.publish(await branch.prepare(tip, [edit], trailers));`,
  });
  // Git runs this filter while it holds the index's lock.
  git(dir, 'config', 'filter.kill.smudge', 'kill -9 -$DEPLOY_PID; cat');
  const child = spawn(process.execPath, ['--import=tsx', join(tools, 'deploy.mjs')], {
    detached: true,
    stdio: 'ignore',
    env: { ...process.env, TMPDIR: tools },
  });
  expect(await once(child, 'exit')).toEqual([null, 'SIGKILL']);
  const sha = git(remote, 'rev-parse', 'main');
  await vi.waitFor(() => expect(git(dir, 'rev-parse', 'HEAD')).toBe(sha), 10_000);
  expect([read(dir), existsSync(join(dir, '.git/index.lock'))]).toEqual([edit.after, false]);
  const other = clone();
  expect(await (await open(other)).branch.revert(sha, 'interrupted')).toBe(git(remote, 'rev-parse', 'main'));
  expect(read(other)).toBe(MANIFEST);
});
