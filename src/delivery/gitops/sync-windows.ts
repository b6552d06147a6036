import { Cron } from 'croner';
import picomatch from 'picomatch';
import { parseDuration } from '../../system/quantities.js';
import type { ArgoApplication } from './argocd-status.js';

export type SyncWindow = {
  kind?: string;
  schedule?: string;
  duration?: string;
  timeZone?: string;
  manualSync?: boolean;
  andOperator?: boolean;
  applications?: string[];
  clusters?: string[];
  namespaces?: string[];
};

/** The windows that keep the application from syncing at `now`: a deny window in force, or else its closed allow windows. */
export function closedWindows(
  windows: SyncWindow[],
  app: ArgoApplication,
  isManual: boolean,
  now: number,
): SyncWindow[] {
  const own = windows.filter((window) => appliesTo(window, app));
  const [allows = [], denies = []] = ['allow', 'deny'].map((wanted) => own.filter(({ kind }) => kind === wanted));
  const inForce = denies.filter((window) => isActive(window, now));
  const closed = inForce.length > 0 || allows.some((window) => isActive(window, now)) ? inForce : allows;
  return isManual && closed.every(({ manualSync }) => manualSync) ? [] : closed;
}

function appliesTo(
  { applications, clusters, namespaces, andOperator }: SyncWindow,
  { metadata, spec }: ArgoApplication,
): boolean {
  const { name, server, namespace } = spec?.destination ?? {};
  const test = (patterns: string[] | undefined, ...texts: (string | undefined)[]) =>
    patterns?.length ? [texts.some((text) => text && picomatch.isMatch(text, patterns, { bash: true }))] : [];
  const results = [
    ...test(applications, metadata.name),
    ...test(clusters, name, server),
    ...test(namespaces, namespace),
  ];
  return results.includes(true) && !(andOperator && results.includes(false));
}

function isActive({ schedule = '', duration = '', timeZone = 'UTC' }: SyncWindow, now: number): boolean {
  // Argo CD refuses a project whose schedule it cannot read.
  const start = new Cron(schedule, { timezone: timeZone || 'UTC' }).nextRun(
    new Date(now - (parseDuration(duration) ?? now)),
  );
  return start !== null && start.getTime() < now;
}
