import type { Cluster } from '../../kubernetes/cluster.js';
import { isEphemeral, waveOf } from '../../kubernetes/objects/hooks.js';
import { type KubeObject, keyOf, type ObjectRef, refOf, typeOf } from '../../kubernetes/objects/object.js';
import { isShared } from '../../kubernetes/objects/ownership-labels.js';
import { follow } from '../../rollout/follow.js';
import type { Subject } from '../../rollout/verdict.js';
import { type Change, refOfChange } from '../change.js';
import { findSwitches, type Switch, untilSwitchable } from '../selectors.js';
import type { Target } from '../target.js';
import { compareTurns, inBatches, inWaves, MAIN, type Turn, type Wave } from '../waves.js';
import { awaitLeftHooks, deleteByPolicy, followHooks } from './hooks.js';
import { applyChanges } from './write.js';

const CLEAN_UP_MS = 5000;

/** `standing` is not written, but holds up later waves all the same; its waves are those in `objects`. */
type Work = { changes: readonly Change[]; standing?: Subject[]; objects?: readonly KubeObject[] };
type Awaited = Turn & { subject: Subject };

const byHelm = ({ hook }: Change) => hook?.tool === 'helm';
const isTask = ({ hook }: Change) => hook?.life === 'task';

/** Writes wave after wave, and runs the hooks. `beforeHooks` is awaited before any is made. Resolves to what stays. */
export async function applyInWaves(
  { changes, standing = [], objects = [] }: Work,
  beforeHooks: (hooks: Change[]) => Promise<void>,
  target: Target<Cluster>,
): Promise<Subject[]> {
  const { cluster, release } = target;
  const waves = inWaves(changes);
  const written: Subject[] = [];
  const made = new Set<Change>();
  let switches = findSwitches(changes);
  let unproven = withTurns(standing, objects, release.namespace);
  // A Service's pods may come in a later wave, so it is judged only with the whole release.
  const upTo = (turn: Turn, inclusive: boolean) =>
    unproven.filter((one) => compareTurns(one, turn) < Number(inclusive) && typeOf(one.subject) !== 'Service');

  async function applyBatch(batch: Change[], wave: Wave): Promise<void> {
    const [hooks, tasks] = [batch.filter(({ hook }) => isEphemeral(hook)), batch.filter(isTask)];
    await awaitLeftHooks(tasks, target);
    if (hooks.length > 0) await beforeHooks(hooks);
    for (const hook of hooks) made.add(hook);
    const held = new Set(switches.map(({ service }) => service));
    const stored = await applyChanges(
      cluster,
      batch.filter((change) => !held.has(change)),
      target,
    );
    const storedOf = (some: Change[]) => {
      const keys = new Set(some.map(keyOf));
      return stored.filter((subject) => keys.has(keyOf(subject)));
    };
    const lasting = batch.filter(({ hook }) => !isEphemeral(hook));
    written.push(...storedOf(lasting));
    // Helm waits for no hook but a task.
    const awaited = storedOf(lasting.filter((change) => !byHelm(change) && !isShared(change)));
    unproven.push(...awaited.map((subject) => ({ phase: wave.phase, wave: wave.wave, subject })));
    if (tasks.length === 0) return;
    const beside = upTo(wave, true).map(({ subject }) => subject);
    await followHooks(tasks, storedOf(tasks), beside, target);
  }

  try {
    for (const [index, wave] of waves.entries()) {
      // Helm does not wait for the pods either, which may be waiting for its post-install hook.
      const earlier = new Set(wave.changes.every(byHelm) ? [] : upTo(wave, false));
      const progress = (text: string) => target.progress(`before ${titleOf(wave)}: ${text}`);
      const subjects = [...earlier].map(({ subject }) => subject);
      await follow(cluster, subjects, { ...target, progress, warn() {} });
      unproven = unproven.filter((one) => !earlier.has(one));

      for (const batch of inBatches(wave)) await applyBatch(batch, wave);

      const later = new Set(waves.slice(index + 1).flatMap((next) => next.changes));
      const waits = ({ service, workloads }: Switch) => [service, ...workloads].some((change) => later.has(change));
      for (const one of switches.filter((one) => !waits(one))) {
        await untilSwitchable(one, written, target);
        written.push(...(await applyChanges(cluster, [one.service], target)));
      }
      switches = switches.filter(waits);

      // Helm deletes its hooks when their phase ends, and Argo CD when all have.
      const next = waves[index + 1];
      const over = [...made].filter((hook) => !next || (next.phase !== wave.phase && byHelm(hook)));
      await deleteByPolicy(over, false, target);
      for (const hook of over) made.delete(hook);
    }
  } catch (error) {
    // What this does not get done, the undo does.
    const signal = AbortSignal.timeout(CLEAN_UP_MS);
    await deleteByPolicy([...made].map(refOfChange), true, { ...target, signal }).catch(() => {});
    throw error;
  }
  return written;
}

function withTurns(standing: Subject[], objects: readonly KubeObject[], home: string): Awaited[] {
  const keyIn = (ref: ObjectRef) => keyOf({ ...ref, namespace: ref.namespace || home });
  const waves = new Map(objects.map((object) => [keyIn(refOf(object)), waveOf(object)]));
  return standing.map((subject) => ({ ...MAIN, wave: waves.get(keyIn(subject)) ?? 0, subject }));
}

const titleOf = ({ phase, wave }: Turn) => (phase === 'post' ? 'the PostSync hooks' : `wave ${wave}`);
