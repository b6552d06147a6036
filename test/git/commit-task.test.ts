import { expect, test } from 'vitest';
import { Stale } from '../../src/pipeline/task.js';
import { commit } from '../../src/tasks/commit.js';
import { APP, git, MANIFEST, open, published, push, read } from './repositories.js';

async function setUp() {
  const origin = published();
  const { source, branch } = await open(origin.dir);
  const saved = [];
  const undone = [];
  const context = {
    project: { environment: { name: 'staging', release: 'shop', delivery: 'apply', deadlineMs: 60_000 } },
    branch: async () => branch,
    intent: { action: 'deploy' },
    irreversible: () => [],
    signal: new AbortController().signal,
    save: async (value) => saved.push({ value, tip: git(origin.remote, 'rev-parse', 'main') }),
    undid: (what) => undone.push(what),
    undoCause: 'interrupted',
  };
  const inputs = {
    source: { ...(await source.state()), dirty: false },
    edits: { tip: origin.first, files: [{ path: APP, before: MANIFEST, after: MANIFEST.replace('old', 'new') }] },
    images: [{ name: 'api', repository: 'localhost/api', tag: 'new', digest: 'sha256:ab' }],
  };
  return { ...origin, context, inputs, saved, undone };
}

test('commits the planned message, records it before the push, and undoes it', async () => {
  const { dir, remote, first, context, inputs, saved, undone } = await setUp();
  const { plan, details } = await commit.plan(inputs, context);
  expect(details).toContain('Ship-Image: api=localhost/api:new@sha256:ab\n');
  const { commit: sha } = await commit.run(plan, context);
  expect(git(remote, 'log', '-1', '--format=%H %B')).toBe(`${sha} ${details.trim()}`);
  expect(saved).toEqual([{ value: { sha }, tip: first }]);
  await commit.undo(saved[0].value, context);
  expect(undone).toEqual([expect.stringContaining(git(remote, 'rev-parse', '--short=12', 'main'))]);
  expect(git(remote, 'log', '-1', '--format=%(trailers:key=Ship-Undo,valueonly)')).toBe('interrupted');
  expect(read(dir)).toBe(MANIFEST);
});

test('calls its edits stale after a race, and has nothing to undo', async () => {
  const { clone, context, inputs, saved, undone } = await setUp();
  const { plan } = await commit.plan(inputs, context);
  push(clone(), { other: '1' });
  const error = await commit.run(plan, context).catch((error) => error);
  expect([error instanceof Stale, error.input]).toEqual([true, 'edits']);
  await commit.undo(saved[0].value, context);
  expect(undone).toEqual([]);
  await expect(commit.undo({ sha: '--all' }, context)).rejects.toMatchObject({ failure: { reason: 'RecordDamaged' } });
});

test('skips with the reason', async () => {
  const { context, inputs } = await setUp();
  const plans = await Promise.all([
    commit.plan(inputs, { ...context, branch: async () => undefined }),
    commit.plan({ ...inputs, edits: { files: [] } }, context),
    commit.plan({ ...inputs, source: { ...inputs.source, dirty: true } }, context),
  ]);
  expect(plans.map(({ skip }) => skip)).toEqual(
    ['no `git`', 'up to date', 'uncommitted'].map((words) => expect.stringContaining(words)),
  );
});
