import { NOTE } from './disturbances.js';
import { DEPLOYED, RESTARTED, STUCK, UNCHANGED, UNDONE } from './endings.js';
import { REPLICAS } from './project.js';
import { CONFIG_MAP, DEPLOYMENT, SECRET, same } from './state.js';

const isProven = ({ word }) => word === DEPLOYED || word === UNCHANGED;
// A pod that was told to crash once keeps that annotation.
const templateOf = ({ metadata: { annotations: { 'sandbox/crash': _crash, ...annotations } = {} }, spec }) => [
  annotations,
  spec.containers[0].image,
  spec.containers[0].env,
];

/** What holds after any action, whatever the model's state. Each returns what is wrong, or nothing. */
export const INVARIANTS = {
  'nothing happens after a run has ended': ({ driver }) => driver.late.join('; '),

  'a dry run writes nothing': ({ action, run }) => action.dryRun && run.writes.map(({ path }) => path).join(', '),

  'the ready pods have the live template'({ run, objects, view }) {
    const template = objects.get(DEPLOYMENT)?.spec.template;
    const claims = isProven(run) || run.word === RESTARTED || (run.word === UNDONE && !view.live[DEPLOYMENT]?.crash);
    if (!claims || !template) return undefined;
    const ready = [...objects.values()].filter((one) => one.kind === 'Pod' && one.status.containerStatuses?.[0].ready);
    const found = ready.map(templateOf);
    return !same(found, Array(REPLICAS).fill(templateOf(template))) && JSON.stringify(found);
  },

  'no canary outlasts a run'({ run, objects, view }) {
    // A refusal or a dry run leaves what a killed run left, and so does an undo whose writes were refused.
    const isDue =
      view.history.some((line) => line.includes('pending')) || (run.word === STUCK && run.met.trouble === 'fault');
    return !isDue && [...objects.keys()].filter((name) => name.includes('-canary')).join(', ');
  },

  'other configuration has another checksum'({ run, objects, view, checksums }) {
    if (!isProven(run)) return undefined;
    const checksum = objects.get(DEPLOYMENT)?.spec.template.metadata.annotations?.['checksum/config'];
    const config = `${view.live[CONFIG_MAP]?.value}/${view.live[SECRET]?.value}`;
    if (!checksums.has(checksum)) checksums.set(checksum, config);
    return checksums.get(checksum) !== config && `${checksums.get(checksum)} and ${config} share ${checksum}`;
  },

  'ship names the current release'({ run, history }) {
    const current = history.findLast(({ status }) => status === 'deployed');
    return isProven(run) && run.json.release !== current?.number && `it names ${run.json.release}`;
  },

  'the record has all its Secrets, and none is orphaned'({ objects, view }) {
    const record = Object.values(objects.get('ConfigMap/ship.shop')?.data ?? {}).join();
    const named = [...record.matchAll(/"(ship\.shop\.[^"]+)"/g)].map(([, name]) => `Secret/${name}`);
    const missing = named.filter((name) => !objects.has(name));
    // A killed run's are left to whoever takes the lock next.
    const orphans = [...objects.keys()].filter((name) => name.startsWith('Secret/ship.') && !named.includes(name));
    return [...missing.map((name) => `no ${name}`), ...(view.locked ? [] : orphans)].join(', ');
  },

  "other people's labels and annotations stay": ({ driver, objects }) =>
    [...objects]
      .filter(([, { metadata }]) =>
        driver.notes.some(({ uid, field }) => uid === metadata.uid && !metadata[field]?.[NOTE]),
      )
      .map(([name]) => name)
      .join(', '),
};
