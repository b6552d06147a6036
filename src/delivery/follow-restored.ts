import { hasStatus } from '../kubernetes/cluster.js';
import type { ObjectRef } from '../kubernetes/objects/object.js';
import { follow } from '../rollout/follow.js';
import type { Verdict } from '../rollout/verdict.js';
import { failureOf } from '../system/errors.js';
import type { Context } from '../tasks/run-context.js';
import { followOptions } from './follow-options.js';
import { findStaleConfigPods } from './stale-config-pods.js';

/** The verdict on an undo that ship wrote to the cluster itself. */
export async function followRestored(restored: ObjectRef[], failedSince: number, context: Context): Promise<Verdict[]> {
  const cluster = await context.cluster();
  try {
    return await follow(cluster, restored, { ...followOptions(context), undoing: true });
  } finally {
    // Only now are the failed release's own pods on their way out. A holdover may also be why the verdict is bad.
    const warnings = await findStaleConfigPods(cluster, restored, failedSince, context).catch((error: unknown) =>
      context.signal.aborted || hasStatus(error, 403)
        ? []
        : [`could not look for pods that started on the failed configuration: ${failureOf(error).message}`],
    );
    for (const warning of warnings) context.warn(warning);
  }
}
