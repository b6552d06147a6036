import { referenceOf } from '../image/image.js';
import type { Resource } from '../lint/capacity/resources.js';
import { formatAmount, RESOURCES } from '../lint/capacity/resources.js';
import type { Entry } from '../operations/inspect/history.js';
import type { Drift, Status } from '../operations/inspect/status.js';
import { describeHold } from '../release/hold.js';
import { formatTime, short } from '../system/quantities.js';
import { healthText, paintHealth } from './health.js';
import { type Colors, colorDiff, columns, less, paragraphs, wrapped } from './layout.js';
import { indent, safe } from './safe-text.js';
import { located } from './wording.js';

const DIFF_LINES = 30;

const sourceOf = ({ source, dirty }: Entry) => `${short(source)}${dirty ? ' (dirty)' : ''}`;

const when = ({ startedAt }: Entry) => formatTime(startedAt);

export function statusText(status: Status, colors: Colors, width?: number): string {
  const { environment, context, namespace, health, current, objects, drift, driftUnknown } = status;
  const place = context ? ` (namespace ${namespace} in ${context})` : '';
  const state = current || objects.length > 0 ? paintHealth(health, colors) : 'not deployed';
  const restores = current?.restores ? `, back to release ${current.restores}` : '';
  const running = current && [
    `release ${current.release}${restores}: commit ${sourceOf(current)}, by ${current.by}, ${when(current)}`,
    ...current.images.map(referenceOf),
  ];
  const unwell = objects.some(({ diagnosis }) => diagnosis);
  return paragraphs([
    [
      `${colors.bold(wrapped(`${environment}${place}:`, less(width, ' not deployed'.length)))} ${state}`,
      ...(running ?? []).map((line) => wrapped(indent(line), width)),
    ].join('\n'),
    noticesOf(status)
      .map((line) => colors.yellow(wrapped(line, width)))
      .join('\n'),
    healthText(objects, namespace, colors, width),
    usageText(status.usage, colors),
    eventsText(status.events, colors, width),
    unwell && wrapped(`For the cause and the log: ship diagnose ${environment}`, width),
    drift && driftText(drift, status.delivery, colors),
    driftUnknown && wrapped(`Drift is unknown: ${located(driftUnknown)}`, width),
  ]);
}

export function noticesOf({ environment, latest, lockedBy, hold }: Status): string[] {
  const lock = [
    ...(lockedBy && latest?.status !== 'pending' ? [`The lock is held by ${lockedBy}.`] : []),
    ...(hold ? [`Deploys are held ${describeHold(hold)}`] : []),
  ];
  if (!latest) return lock;
  const fates: Partial<Record<Entry['status'], string>> = {
    pending: 'is under way',
    interrupted: `was cut off half way. The next deploy, or ship undo ${environment}, rolls it back`,
    stuck: `failed, and was NOT undone. Deploy a fix, or run ship undo ${environment}`,
    undone: 'was undone',
  };
  const cause = latest.failure ? [indent(`${latest.failure.reason}: ${located(latest.failure)}`)] : [];
  return [
    `Release ${latest.release} (${sourceOf(latest)}, by ${latest.by}) ${fates[latest.status] ?? latest.status}.`,
    ...cause,
    ...lock,
  ];
}

function usageText(usage: Status['usage'], colors: Colors): string | undefined {
  if (!usage) return undefined;
  const rows = usage.map(({ object, container, ...amounts }) => [
    usage.filter((other) => other.object === object).length > 1 ? `${object} ${container}` : object,
    ...RESOURCES.map((resource) =>
      [amounts.used, amounts.requests, amounts.limits]
        .map(({ [resource]: amount }) =>
          amount === undefined ? '-' : formatAmount(resource, rounded(resource, amount)),
        )
        .join(' / '),
    ),
  ]);
  const title = colors.bold('Use in the busiest pod / request / limit');
  return `${title}\n${indent(columns([['', 'CPU', 'MEMORY'], ...rows]).join('\n'))}`;
}

const rounded = (resource: Resource, amount: number) =>
  resource === 'cpu' ? Math.ceil(amount) : Math.ceil(amount / 2 ** 20) * 2 ** 20;

function eventsText(events: Status['events'] = [], colors: Colors, width?: number): string | undefined {
  const lines = events.flatMap(({ object, reason, message, count, lastSeen }) => [
    `${lastSeen.slice(11, 16)} UTC  ${object}  ${reason}${count > 1 ? ` (${count} times)` : ''}`,
    indent(message),
  ]);
  return lines.length > 0
    ? `${colors.bold('Warning events of the last hour')}\n${wrapped(indent(lines.join('\n')), width)}`
    : undefined;
}

function driftText(
  { source, dirty, changes, images }: Drift,
  delivery: Status['delivery'],
  colors: Colors,
): string | undefined {
  const git = `${short(source)}${dirty ? ' and its uncommitted changes' : ''}`;
  // Under a controller, Git is compared with the commit that it applied, not with live objects.
  const controlled = delivery === 'argocd' || delivery === 'flux';
  if (changes.length + images.length === 0) {
    if (delivery === 'none') return undefined;
    return controlled ? `The controller has applied the manifests of ${git}.` : `No drift from ${git}.`;
  }
  const states = {
    create: 'is not in the cluster',
    update: 'differs (- cluster, + Git)',
    delete: 'is no longer in Git',
  };
  const lines = [
    ...images.map(({ name, deployed, tag }) =>
      safe(`image ${name} is at ${tag} in Git, and at ${deployed} in the last good release`),
    ),
    ...changes.flatMap(({ action, kind, name, diff }) => {
      const all = diff ? safe(diff).trimEnd().split('\n').slice(2) : [];
      const more = all.length > DIFF_LINES ? [`… and ${all.length - DIFF_LINES} more lines: see --output json`] : [];
      const shown = [...all.slice(0, DIFF_LINES), ...more].map((line) => indent(colorDiff(line, colors)));
      return [safe(`${kind}/${name} ${states[action]}`), ...shown];
    }),
  ];
  return `${colors.bold(`Drift from ${git}`)}\n${indent(lines.join('\n'))}`;
}

export function historyText(environment: string, entries: Entry[], colors: Colors, width?: number): string {
  if (entries.length === 0) return safe(`Ship has made no release to ${environment}.\n`);
  const rows = entries.map((entry) => {
    const { release, status, current, restores, failure, by } = entry;
    const note = restores
      ? `back to release ${restores}`
      : [failure?.reason, failure?.object].filter(Boolean).join(' in ');
    return [`${release}${current ? ' *' : ''}`, status, sourceOf(entry), when(entry), by, note];
  });
  const header = ['RELEASE', 'STATUS', 'COMMIT', 'STARTED', 'BY', ''];
  return `${columns([header, ...rows], { width, hasHeader: true, paint: (cell, row) => (row === 0 && cell ? colors.bold(cell) : cell) }).join('\n')}\n`;
}
