import { isDirect } from '../config/project.js';
import type { KubeObject } from '../kubernetes/objects/object.js';
import type { Revision } from '../release/record.js';
import { RECORD_LABEL } from '../release/record-secrets.js';
import { distinct, parseJson, valueAt } from '../system/data.js';
import type { Setting } from './clients.js';
import { inspecting } from './inspect/inspection.js';

/** A warning for each release that has left `releases` and still runs beside the others. Never fails. */
export async function findUnlisted(settings: readonly Setting[], signal?: AbortSignal): Promise<string[]> {
  const places = distinct(
    settings.filter(({ project }) => project.entry?.project.releases.length && isDirect(project.environment)),
    ({ project: { environment } }) => `${environment.context} ${environment.namespace}`,
  );
  const found = places.map(async (setting) => {
    const { entry, environment } = setting.project;
    const records = await inspecting(setting, async ({ context }) => {
      const query = { apiVersion: 'v1', kind: 'ConfigMap', namespace: await context.namespace() };
      return (await context.cluster()).list({ ...query, labelSelector: RECORD_LABEL }, { signal });
    }).catch((): KubeObject[] => []);
    const prefix = `${entry?.project.name}/${environment.name}/`;
    return records.flatMap((record) => {
      const history = parseJson(String(valueAt(record, ['data', 'history'])));
      const last = (Array.isArray(history) ? (history as Revision[]) : []).findLast(
        ({ status }) => status !== 'undone',
      );
      const name = last?.listedAs?.startsWith(prefix) && last.listedAs.slice(prefix.length);
      if (!last || !name || entry?.project.releases.some((one) => one.name === name)) return [];
      const state =
        last.status === 'pending' ? 'was left half deployed by a run that was cut off' : 'is still deployed';
      return `${name}${environment.cluster ? ` in ${environment.cluster}` : ''} is no longer in ship.yaml, but ${state}. To remove it, list it again and run: ship destroy ${environment.name} --only ${name}`;
    });
  });
  return (await Promise.all(found)).flat();
}
