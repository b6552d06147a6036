import { kubectlGet } from '../support/sandbox.js';
import { UNEDITED } from './project.js';
import { DEPLOYMENT } from './state.js';

const KINDS = 'deployments,configmaps,secrets,pods,leases';
const LOG = '--format=%H|%s|%(trailers:key=Ship-Undo,valueonly,separator=%x20)';

const idIn = (text) => Number(/-([\d.]+)$/.exec(text)?.[1]);

/** Reads the cluster and the remote. `marks` gives each restart's mark the name of the action that first showed it. */
export async function observe({ work, namespace }, action, marks) {
  const [{ items }, log, manifests] = await Promise.all([
    kubectlGet(KINDS, '--namespace', namespace),
    work.remoteGit('log', LOG, 'main'),
    work.remoteGit('grep', '-h', '', 'main', '--', 'deploy'),
  ]);
  const objects = new Map(
    items.filter(({ metadata }) => !metadata.deletionTimestamp).map((one) => [`${one.kind}/${one.metadata.name}`, one]),
  );
  const commits = log.split('\n').map((line) => line.split('|'));
  const users = commits.filter(([, subject]) => subject.startsWith('Commit '));
  // A tag is the start of the commit that last changed the image.
  const commitOf = (sha) => Number(users.find(([one]) => sha && one.startsWith(sha))?.[1].split(' ')[1]);
  const imageIn = (text) => (text.includes(':unbuilt') ? null : commitOf(/:([0-9a-f]{12})@/.exec(text)?.[1]));

  const mark = objects.get(DEPLOYMENT)?.spec.template.metadata.annotations?.['ship/restarted-at'];
  if (mark && !marks.has(mark)) marks.set(mark, action.id);
  const history = JSON.parse(objects.get('ConfigMap/ship.shop')?.data.history ?? '[]');
  const view = {
    live: Object.fromEntries(
      [...objects]
        .filter(([name]) => /\/(shop|extra-\d+)$/.test(name))
        .map(([name, object]) => [name, contentOf(object, imageIn)]),
    ),
    mark: marks.get(mark) ?? null,
    git: {
      commit: commitOf(users[0][0]),
      config: idIn(/CONFIG: .*/.exec(manifests)[0]),
      crash: manifests.includes('value: crash'),
      image: imageIn(manifests),
    },
    headIsUndo: ['failed', 'requested'].includes(commits[0][2]),
    history: history.map(({ number, status, source, images, restores }) =>
      entryLine({ number, status, source: commitOf(source), image: commitOf(images?.[0]?.tag), restores }),
    ),
    locked: Boolean(objects.get('Lease/ship.shop')?.spec.holderIdentity),
    held: Boolean(objects.get('ConfigMap/ship.shop')?.metadata.annotations?.['ship/hold']),
  };
  return { view, objects, history };
}

function contentOf({ kind, metadata, spec, data }, imageIn) {
  if (kind === 'Secret') return { value: idIn(atob(data.TOKEN)) };
  if (kind === 'ConfigMap')
    return metadata.name === 'shop' ? { value: idIn(data.CONFIG), edited: data.KNOB !== UNEDITED } : {};
  const [{ image, env }] = spec.template.spec.containers;
  return { image: imageIn(image), crash: env[0].value === 'crash' };
}

export const entryLine = ({ number, status, source, image, restores }) =>
  `${number} ${status}: commit ${source}, image ${image}${restores ? `, restores ${restores}` : ''}`;
