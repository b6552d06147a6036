import { deliveryOf } from '../delivery/choose.js';
import { refOf } from '../objects/object.js';
import type { ReadContext } from '../release/context.js';
import { currentRevision, type ReleaseRecord, readRecord } from '../release/record.js';
import type { Survey } from '../release/survey.js';
import type { Subject } from '../rollout/verdict.js';
import { surveyWith } from './drift.js';
import type { Session } from './session.js';

/** The release's objects. `mayBeAbsent`: some may be those of a release that never went through. */
export type Holdings = { subjects: Subject[]; mayBeAbsent: boolean };

export function inRecord(record: ReleaseRecord): Holdings {
  return {
    subjects: record.inventory.flatMap(({ step, apiVersion, kind, namespace, name }) =>
      step ? [] : [{ apiVersion, kind, namespace, name }],
    ),
    mayBeAbsent: record.history.at(-1) !== currentRevision(record),
  };
}

export function inSurvey({ standing, changes }: Survey): Holdings {
  const changed = changes.flatMap(({ action, apiVersion, kind, namespace, name }) =>
    action === 'delete' ? [] : [refOf({ apiVersion, kind, metadata: { namespace, name } })],
  );
  return { subjects: [...standing, ...changed], mayBeAbsent: false };
}

/** From the record where there is one: that needs no Git, and is what was deployed. */
export async function holdingsOf({ clients, context }: Omit<Session, 'warnings'>): Promise<Holdings> {
  if (!(await isRecorded(context))) return inSurvey(await surveyWith([], context));
  return inRecord(
    clients.custody?.record ?? (await readRecord(await context.cluster(), await clients.release(), context)),
  );
}

const isRecorded = async ({ project }: ReadContext) => (await deliveryOf(project.environment)).direct;
