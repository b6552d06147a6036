import type { Pod } from '../kubernetes/objects/status.js';
import { statusesOf } from '../kubernetes/objects/status.js';
import { Clients, type Setting } from '../operations/clients.js';
import { findPods } from '../operations/inspect/pods.js';
import { parseTargets, type Target } from '../operations/inspect/targets.js';
import { type LogChoice, Logs } from '../operations/pods/logs.js';
import { jsonText } from '../report/json.js';
import { colorsFor } from '../report/layout.js';
import { logFormatter, logLineJson, type PlacedLine } from '../report/logs.js';
import { groupBy } from '../system/data.js';
import { failureOf, ShipError, usage } from '../system/errors.js';
import { chooseFrom } from '../system/nearest.js';
import { memoize } from '../system/once.js';
import { redactLog } from '../system/redact.js';
import type { Flags } from './flags.js';
import { printWarnings } from './output.js';
import { loadReleases } from './selection.js';

type LogFlags = Flags & {
  follow?: boolean;
  since?: number;
  tail?: number;
  previous?: boolean;
  container?: string;
  timestamps?: boolean;
};

const USUAL_LINES = 100;

export async function logsCommand(words: string[], flags: LogFlags): Promise<number> {
  const { follow, since: sinceMs, previous, container, timestamps } = flags;
  if (follow && previous)
    throw usage('the log of --previous has ended, so it cannot be followed', 'Leave out one of the two.');
  const { environment, targets } = parseTargets(words);
  const settings = await loadReleases(environment, flags);
  const tail = flags.tail ?? (sinceMs === undefined ? USUAL_LINES : Infinity);
  const choice = { sinceMs, previous, container, lines: Number.isFinite(tail) ? tail : undefined };
  const warnings: string[] = [];
  const warn = memoize((text: string) => printWarnings(warnings.slice(warnings.push(text) - 1)));
  const sources = await openLogs(settings, targets, choice, warn);
  const read = await Promise.all(sources.map(async ({ cluster, logs }) => ({ cluster, ...(await logs.read()) })));

  const pods = read.flatMap((one) => one.pods);
  const names = [...new Set(pods.flatMap(statusesOf).map(({ name = '' }) => name))];
  if (container && names.length > 0 && !names.includes(container))
    throw usage(`no pod has a container "${container}"`, chooseFrom(container, names));
  const { name } = settings[0].project.environment;
  const lines: PlacedLine[] = read.flatMap(({ cluster, lines }) => lines.map((line) => ({ cluster, ...line })));
  lines.sort((a, b) => (a.time < b.time ? -1 : Number(a.time > b.time)));
  const isDeployed = sources.some(({ hasOwners }) => hasOwners);
  if (pods.length === 0 && !(follow && isDeployed))
    throw new ShipError({
      reason: 'NoPods',
      message: `there are no such pods in ${name}`,
      remedy: `See ship status ${name}.`,
    });
  if (lines.length === 0 && !follow)
    warn(previous ? 'no container has a log from before a restart' : 'the pods have logged nothing');

  const containers = !container && pods.some((pod) => statusesOf(pod).length > 1);
  const isJson = flags.output === 'json';
  const format = isJson
    ? (line: PlacedLine) => `${logLineJson(line)}\n`
    : logFormatter(colorsFor(process.stdout), { containers, timestamps });
  const print = (line: PlacedLine) => void process.stdout.write(format(line));
  const masked = () => lines.map((line) => ({ ...line, text: redactLog(line.text) }));
  if (isJson && !follow)
    process.stdout.write(jsonText({ outcome: 'done', environment: name, lines: masked(), warnings }));
  else lines.forEach(print);
  if (!follow) return read.some(({ unread }) => unread > 0) ? 1 : 0;
  // Its reader has gone, as after `| head`.
  const unread = new Promise((resolve) => process.stdout.on('error', resolve));
  await Promise.race([
    unread,
    ...sources.map(({ cluster, logs }) => logs.follow((line) => print({ cluster, ...line }))),
  ]);
  return 0;
}

/** One for each cluster: its releases share a watch, and name no pod twice. */
function openLogs(settings: Setting[], targets: Target[], choice: LogChoice, warn: (text: string) => void) {
  const logger = { signal: new AbortController().signal, warn, progress() {}, log() {} };
  const access = new Set(['manifests', 'cluster-read'] as const);
  const places = groupBy(settings, ({ project: { environment } }) => environment.targetContext ?? environment.context);
  const sources = [...places.values()].map(async (group) => {
    const clients = group.map((setting) => new Clients(setting, { intent: { action: 'inspect' }, access, warn }));
    const found = await Promise.allSettled(
      clients.map((one) => findPods(targets, one.read(logger), { canaries: true })),
    );
    const sets = found.flatMap((one) => (one.status === 'fulfilled' ? one.value : []));
    const failures = found.flatMap((one) => (one.status === 'rejected' ? [one.reason] : []));
    const first = clients[found.findIndex(({ status }) => status === 'fulfilled')];
    if (!first) throw failures[0];
    // A named object is in the namespace of only some releases.
    for (const failure of failures.map(failureOf)) if (failure.reason !== 'NotFound') warn(failure.message);
    const namespaces = [...new Set(sets.flatMap((set) => set.namespaces))];
    const pods = { namespaces, has: (pod: Pod) => sets.some((set) => set.has(pod)) };
    const cluster = places.size > 1 ? (await first.cluster()).identity.context : undefined;
    return { cluster, hasOwners: namespaces.length > 0, logs: new Logs(await first.cluster(), pods, choice, warn) };
  });
  return Promise.all(sources);
}
