import { describe, expect, it } from 'vitest';
import { changesOf, readyPods, statusOf } from '../support/releases.js';
import { kubectl, kubectlGet, withProgram, withSimulatedNode } from '../support/sandbox.js';
import { fixture, namespaceOf, PINS, restore } from './fixtures.js';
import { today } from './today.js';

const referenceOf = ({ images: [{ repository, tag, digest }] }) => `${repository}:${tag}@${digest}`;

async function settled(namespace: string) {
  await kubectl('rollout', 'status', 'deployment/shop', '--namespace', namespace, '--timeout=45s');
  const { items } = await kubectlGet('deployments,replicasets,configmaps,jobs', '--namespace', namespace);
  const all = (kind: string) => items.filter((object) => object.kind === kind);
  const { template } = all('Deployment')[0].spec;
  return {
    image: template.spec.containers[0].image,
    checksum: template.metadata.annotations['checksum/config'],
    greeting: all('ConfigMap').find(({ metadata }) => metadata.name === 'shop').data.GREETING,
    replicaSets: all('ReplicaSet').map(({ metadata, spec }) => [metadata.uid, spec.template.spec.containers[0].image]),
    jobs: all('Job').length,
    pods: await readyPods({ namespace }),
  };
}

describe.each(PINS)('%s', (pin) => {
  const setting = today(pin);
  // As the release's own `ship history` listed them, newest first.
  const histories = fixture(pin, 'history.json');

  for (const [delivery, suite] of [
    ['apply', describe],
    ['helm', withProgram('helm')],
  ] as const)
    withSimulatedNode(`delivery: ${delivery}`, () =>
      suite('after an upgrade of ship', () => {
        it.concurrent('the record opens, the same commit restarts and builds nothing, and undo goes back', async () => {
          const namespace = namespaceOf(pin, delivery);
          const { git, registry, run } = await restore(setting, delivery);
          const [current, earlier] = histories[delivery];
          const [before, head] = await Promise.all([settled(namespace), git.head()]);
          expect(before).toMatchObject({ checksum: expect.any(String), pods: [expect.any(String)] });

          expect(await run(`history ${delivery}`)).toMatchObject({ exitCode: 0, releases: histories[delivery] });
          expect(await run(`status ${delivery}`)).toMatchObject({ exitCode: 0, current, drift: { changes: [] } });

          const again = await run(`deploy ${delivery}`);
          expect(again, again.stderr).toMatchObject({ outcome: 'unchanged', changes: [], images: current.images });
          expect(await settled(namespace)).toEqual(before);
          expect(registry.writes).toEqual([]);
          expect(await git.remoteGit('rev-parse', 'main')).toBe(head);

          const undone = await run(`undo ${delivery}`);
          expect(undone, undone.stderr).toMatchObject({ outcome: 'deployed', release: current.release + 1 });
          expect(await settled(namespace)).toMatchObject({ image: referenceOf(earlier), greeting: 'one', jobs: 0 });
        });

        it.concurrent("the next run rolls a killed one back: its commit, its objects and the user's step", async () => {
          const environment = `killed-${delivery}`;
          const { git, run } = await restore(setting, environment);
          const [killed, earlier] = histories[environment];

          const next = await run(`deploy ${environment}`);
          expect(next, next.stderr).toMatchObject({ outcome: 'deployed', source: killed.source });
          expect((await run(`history ${environment}`)).releases).toMatchObject([
            { status: 'deployed' },
            { release: killed.release, status: 'undone' },
            { release: earlier.release, status: 'deployed' },
          ]);
          expect(await git.remoteGit('log', '-2', '--format=%B', 'main')).toContain(`Ship-Reverts: ${killed.commit}`);
          expect(await git.read('../withdrawn')).toBe(`${killed.source} ${killed.commit} ${referenceOf(killed)}\n`);
          // The same commit went out again, so the rollback shows in what that had to change, and in a ReplicaSet.
          expect(changesOf(next)).toEqual(['update ConfigMap/shop', 'update Deployment/shop']);
          const { replicaSets } = await settled(namespaceOf(pin, environment));
          expect(replicaSets.map(([_uid, image]) => image)).toContain(referenceOf(earlier));
        });
      }),
    );

  it('the trailers of deploys, reverts and rollbacks give the history, and undo goes by them', async () => {
    const { git, run } = await restore(setting);
    const [, earlier] = histories.none;
    expect(await run('history none')).toMatchObject({ exitCode: 0, releases: histories.none });
    expect(await run('undo none')).toMatchObject({ outcome: 'committed', source: earlier.source });
    expect(await git.remoteGit('show', 'main:deploy/none.yaml')).toContain(referenceOf(earlier));
  });

  withSimulatedNode('a state file', () => {
    it("gives ship run its images, its commit and what the user's task gave", async () => {
      const { git, run } = await restore(setting, 'split');
      const state = fixture(pin, 'state.json');
      await git.write({ '../state.json': JSON.stringify(state) });
      const result = await run('run apply rollout verify close-ticket --env split --state ../state.json');
      const { images, commit } = state.values;
      expect(result, result.stderr).toMatchObject({ outcome: 'deployed', images, commit });
      expect(result.warnings).toContain('closed ticket 7');
      expect(statusOf(result, 'find-images')).toBeUndefined();
    });
  });
});
