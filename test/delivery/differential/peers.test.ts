import { execa } from 'execa';
import { expect, it } from 'vitest';
import { seeded } from '../../release/releases.js';
import { chart } from '../../support/chart.js';
import { kubectlWith, succeed } from '../../support/in-process.js';
import { release, shipJson, yamlOf } from '../../support/releases.js';
import { createNamespace, exhaustive, kubectlGet, withProgram, withSimulatedNode } from '../../support/sandbox.js';
import { edit, firstReleases } from './edits.js';

const NAMES = ['one', 'two'];
const PRUNED = ['core/v1/ConfigMap', 'core/v1/Secret', 'core/v1/Service', 'apps/v1/Deployment'];

const helm =
  (flags) =>
  (namespace, name, { dir }) =>
    execa('helm', ['upgrade', '--install', name, 'chart', `--namespace=${namespace}`, ...flags], { cwd: dir });
function kubectl(namespace, name, _repository, objects) {
  const labelled = objects.map((one) => ({
    ...one,
    metadata: { ...one.metadata, labels: { ...one.metadata.labels, peer: name } },
  }));
  const pruning = ['--prune', `--selector=peer=${name}`, ...PRUNED.map((kind) => `--prune-allowlist=${kind}`)];
  return kubectlWith(namespace, labelled, 'apply', ...pruning);
}

const PAIRS = [
  { name: 'apply and kubectl', delivery: 'apply', manifests: 'deploy', peer: kubectl },
  { name: 'apply and helm', delivery: 'apply', manifests: { chart: 'chart' }, peer: helm([]) },
  { name: 'helm and helm', delivery: 'helm', manifests: { chart: 'chart' }, peer: helm([]) },
];
const SEEDS = Array.from({ length: exhaustive ? 36 : 3 }, (_, index) => ({ seed: index + 1, ...PAIRS[index % 3] }));
const ROUNDS = exhaustive ? 3 : 1;

/** Without each tool's marks, and what the cluster allots. */
async function liveIn(namespace) {
  const { items } = await kubectlGet('configmaps,secrets,services,deployments', '--namespace', namespace);
  const isNoise = (key) => /^(ship\/.*|peer|app.kubernetes.io\/managed-by|clusterIPs?|nodePort|status)$/.test(key);
  const own = items.filter(({ metadata }) => /^(one|two|new|renamed)/.test(metadata.name));
  return Object.fromEntries(
    own.map(({ metadata: { name, labels = {} }, ...object }) => [
      `${object.kind}/${name}`,
      JSON.parse(JSON.stringify({ labels, ...object }, (key, value) => (isNoise(key) ? undefined : value))),
    ]),
  );
}

/** The manual's one difference: kubectl and client-side Helm leave a key that left `stringData`. */
function withoutLeftKeys(live, objects) {
  for (const { kind, metadata, stringData } of objects)
    if (kind === 'Secret' && !('b' in stringData)) delete live[`Secret/${metadata.name}`]?.data.b;
  return live;
}

withProgram('helm')('random edits', () =>
  withSimulatedNode(
    'leave the same objects with ship as with its peer, and ship undo restores the earlier ones',
    () => {
      it.concurrent.for(SEEDS)('$name, seed $seed', async ({ seed, delivery, manifests, peer }) => {
        const random = seeded(seed * 7919);
        const [namespace, twin] = await Promise.all([createNamespace(), createNamespace()]);
        const releases = firstReleases();
        const filesOf = (objects) => ({ ...chart({ all: yamlOf(objects) }), 'deploy/all.yaml': yamlOf(objects) });
        const repositories = await Promise.all(
          NAMES.map((name, index) =>
            release([], { name, namespace, delivery, manifests, files: filesOf(releases[index]) }),
          ),
        );
        const story = [];
        async function deployBoth(changed) {
          // The peers delete an object that has moved unless its old release goes first. Ship must not.
          const byShip = async () => {
            for (const index of changed.toReversed()) await succeed(repositories[index], { adopt: true, retry: true });
          };
          const byPeer = async () => {
            for (const index of changed) await peer(twin, NAMES[index], repositories[index], releases[index]);
          };
          await Promise.all([byShip(), byPeer()]);
          const [ours, theirs] = await Promise.all([namespace, twin].map(liveIn));
          const stated = (live) => withoutLeftKeys(structuredClone(live), releases.flat());
          expect(ours, story.join('; ')).toEqual(stated(theirs));
          return ours;
        }

        const states = [await deployBoth([0, 1])];
        for (let round = 1; round <= ROUNDS; round++) {
          const before = releases.map((objects) => JSON.stringify(objects));
          // An undo does not take an object back from another release.
          const mayMove = round < ROUNDS;
          for (let count = 0; count < 4; count++) story.push(edit(releases, story.length, random, { mayMove }));
          releases[0][0].data.round = String(round);
          const changed = [0, 1].filter((index) => JSON.stringify(releases[index]) !== before[index]);
          for (const index of changed) await repositories[index].publish('Edit', filesOf(releases[index]));
          states.push(await deployBoth(changed));
        }
        expect((await shipJson(repositories[0], 'undo')).failure).toBeUndefined();
        expect(await liveIn(namespace), story.join('; ')).toEqual(states.at(-2));
      });
    },
  ),
);
