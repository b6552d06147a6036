import { expect } from 'vitest';
import { parse } from 'yaml';
import { referenceOf } from '../../src/image/image.js';
import { app, CONFIG_MAP, DEPLOYMENT } from '../support/app.js';
import { configMap, yamlOf } from '../support/releases.js';
import { kubectlGet } from '../support/sandbox.js';

const EXTRA = 'deploy/extra.yaml';

export const service = (environment = {}) => app({ environment: { soak: 0, verify: [], ...environment } });

/** Pushes a commit that changes the image and the ConfigMap, adds an object and drops one. */
export async function nextRelease(repository, version, fault = 'none') {
  await repository.pull();
  return repository.publish(`Version ${version}`, {
    'service/version': `${version}\n`,
    [CONFIG_MAP]: yamlOf([configMap('greeter', { GREETING: `hello ${version}`, FAULT: fault })]),
    [EXTRA]: yamlOf([configMap(`extra-${version}`)]),
  });
}

/** Checks that the cluster holds one release and nothing of another, and that Git and the history name it. Gives its entry. */
export async function wholeRelease(repository) {
  const { items } = await kubectlGet('deployments,configmaps,pods,secrets', '--namespace', repository.namespace);
  const all = (kind) => items.filter((object) => object.kind === kind && !object.metadata.deletionTimestamp);
  const named = (kind, name) => all(kind).find(({ metadata }) => metadata.name === name);
  const history = JSON.parse(named('ConfigMap', 'ship.greeter').data.history);
  expect(history.filter(({ status }) => status !== 'deployed' && status !== 'undone')).toEqual([]);
  expect(history.map(({ number }) => number)).toEqual(
    [...new Set(history.map(({ number }) => number))].sort((a, b) => a - b),
  );

  const current = history.findLast(({ status }) => status === 'deployed');
  const inGit = async (revision, file) => parse(await repository.remoteGit('show', `${revision}:${file}`));
  const image = referenceOf(current.images[0]);
  const { template } = named('Deployment', 'greeter').spec;
  expect(template.spec.containers[0].image).toBe(image);
  expect((await inGit('main', DEPLOYMENT)).spec.template.spec.containers[0].image).toBe(image);
  expect(named('ConfigMap', 'greeter').data).toEqual((await inGit(current.source, CONFIG_MAP)).data);
  const extras = all('ConfigMap').flatMap(({ metadata: { name } }) => (name.startsWith('extra') ? [name] : []));
  expect(extras).toEqual([(await inGit(current.source, EXTRA)).metadata.name]);

  const serving = all('Pod').filter(({ status }) => status.containerStatuses?.[0].ready);
  const checksum = ({ metadata }) => metadata.annotations['checksum/config'];
  expect(serving.map((pod) => [pod.spec.containers[0].image, checksum(pod)])).toEqual(
    Array(3).fill([image, checksum(template)]),
  );
  expect(
    all('Secret')
      .map(({ metadata }) => metadata.name)
      .sort(),
  ).toEqual(history.flatMap(({ manifests = [] }) => manifests).sort());
  return current;
}

/** The same numbers in [0, 1) for the same seed. */
export function seeded(seed) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return state / 2 ** 32;
  };
}

const FAULTS = [
  { drop: 'before' },
  { drop: 'after' },
  { refuse: 429 },
  { refuse: 500 },
  { refuse: 503 },
  { delayMs: 400 },
];

/** Drops, delays or refuses one request in six, and now and then cuts every watch. */
export function roughen(proxy, seed) {
  const random = seeded(seed);
  const met = { faults: 0 };
  proxy.intercept(({ watch }) => {
    if (random() < 0.05) proxy.cutWatches();
    if (random() > 1 / 6) return undefined;
    met.faults++;
    return watch && random() < 0.5 ? { refuse: 410 } : FAULTS[Math.floor(random() * FAULTS.length)];
  });
  return met;
}
