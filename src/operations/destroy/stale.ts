import type { Project } from '../../config/project.js';
import { writeTimeoutOf } from '../../config/project.js';
import { connect, readOnly } from '../../kubernetes/client/connect.js';
import type { ClusterReader } from '../../kubernetes/cluster.js';
import type { ReleaseId } from '../../kubernetes/objects/ownership-labels.js';
import { describeHold, holdIn } from '../../release/hold.js';
import { heldBy, leaseOf } from '../../release/lock.js';
import { readRecord } from '../../release/record.js';
import { RECORD_LABEL } from '../../release/record-secrets.js';
import { formatTime } from '../../system/quantities.js';

/** Stands for the pull request's number in a name, while that is not known. */
export const ANY_NUMBER = '907050301';

type Access = { kubeconfig?: string; warn(text: string): void };

/** The numbers for which a release exists. `projects` were loaded with `ANY_NUMBER`. */
export async function findNumbers(projects: Project[], access: Access): Promise<string[]> {
  const numbers = await eachRelease(projects, access, async (cluster, { namespace, name }) => {
    // Digits only: billing-${PR} must not take in billing-production.
    const pattern = new RegExp(`^${`${namespace}/${name}`.replaceAll('.', '\\.').replaceAll(ANY_NUMBER, '(\\d+)')}$`);
    const where = namespace.includes(ANY_NUMBER) ? undefined : namespace;
    const records = await cluster.list(
      { apiVersion: 'v1', kind: 'ConfigMap', namespace: where, labelSelector: RECORD_LABEL },
      { keep: ({ apiVersion, kind, metadata }) => ({ apiVersion, kind, metadata }) },
    );
    return records.flatMap(
      ({ metadata }) => pattern.exec(`${metadata.namespace}/${metadata.labels?.[RECORD_LABEL]}`)?.[1] ?? [],
    );
  });
  return [...new Set(numbers.flat())].sort((a, b) => Number(a) - Number(b));
}

/** Undefined where some of the releases exist, none was deployed in the last `ageMs`, and none is held or has a run at work. */
export async function whySpared(projects: Project[], ageMs: number, access: Access): Promise<string | undefined> {
  const found = await eachRelease(projects, access, async (cluster, release) => {
    const [{ history, metadata }, lease] = await Promise.all([
      readRecord(cluster, release, {}),
      cluster.get(leaseOf(release)),
    ]);
    const [hold, holder] = [holdIn({ metadata }), heldBy(lease, cluster.now())];
    if (hold) return { reason: `it is held ${describeHold(hold)}` };
    if (holder) return { reason: `it is locked by ${holder}` };
    const last = history.at(-1)?.startedAt ?? metadata?.creationTimestamp;
    if (!last) return undefined;
    return cluster.now() - Date.parse(last) > ageMs ? {} : { reason: `it was deployed lately, at ${formatTime(last)}` };
  });
  return found.some(Boolean) ? found.find((one) => one?.reason)?.reason : 'it is not deployed';
}

async function eachRelease<Value>(
  projects: Project[],
  access: Access,
  read: (cluster: ClusterReader, release: ReleaseId) => Promise<Value>,
): Promise<Value[]> {
  const values: Value[] = [];
  for (const { environment } of projects) {
    const cluster = await connect({
      ...access,
      context: environment.context,
      writeTimeoutMs: writeTimeoutOf(environment),
    });
    const release = { namespace: environment.namespace ?? cluster.identity.namespace, name: environment.release };
    values.push(await read(readOnly(cluster), release).finally(() => cluster.close()));
  }
  return values;
}
