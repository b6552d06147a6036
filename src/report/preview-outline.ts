import type { Capacity, Load, WorkloadCapacity } from '../lint/capacity/figures.js';
import { formatAmount } from '../lint/capacity/resources.js';
import type { Finding } from '../lint/finding.js';
import type { ObjectDiff, Preview } from '../operations/preview-result.js';
import type { Result } from '../operations/result.js';
import { count, short } from '../system/quantities.js';
import { commitLines, imageText, packageLines, withoutHeaders } from './comparison.js';
import { type Item, itemsOf, type Outline, type Section } from './outline.js';
import { findingText, located } from './wording.js';

export const MOST_OPEN_WARNINGS = 5;
const MOST_COMMITS = 20;

export function previewOutline(result: Result, preview: Preview): Outline {
  const { failure, findings, warnings = [] } = result;
  const { diffs, drift, packages = [] } = preview;
  const having = (severity: Finding['severity']) => findings.filter((finding) => finding.severity === severity);
  const errors = having('error');
  const isFinding = errors.some(({ object, message }) => object === failure?.object && message === failure.message);
  const other = failure && !isFinding ? [[located(failure), failure.remedy].filter(Boolean).join('. ')] : [];
  const isDeletion = ({ action }: ObjectDiff) => action === 'delete';
  const deletions = [...diffs, ...drift].filter(isDeletion);
  const isDrift = (diff: ObjectDiff) => drift.includes(diff);
  const named = ({ kind, name, namespace }: ObjectDiff) =>
    `${kind}/${name}${namespace && namespace !== preview.namespace ? ` in ${namespace}` : ''}`;
  const itemOf = (change: ObjectDiff): Item => {
    const { action, replaced, diff, taken = [] } = change;
    const unseen = diff || replaced ? '' : " (only a checksum or ship's own marks)";
    return {
      text: [`${replaced ? 'replace' : action} ${named(change)}${unseen}`, ...taken].join('; '),
      block: { language: 'diff', text: withoutHeaders(change) },
    };
  };

  return {
    verdict: verdictOf(result, preview),
    bad: failure !== undefined,
    lead: [leadOf(result, preview)],
    links: [],
    sections: [
      { title: 'Why it would fail', items: itemsOf([...other, ...errors.map(findingText)]) },
      { title: 'Commits since the running release', items: itemsOf(commitLines(preview.commits, MOST_COMMITS)) },
      { title: 'Images', items: itemsOf(preview.images.map(imageText)) },
      { title: 'Packages', folded: packages.length > MOST_COMMITS, items: itemsOf(packageLines(packages)) },
      {
        title: 'Restarts',
        items: itemsOf(preview.restarts.map(({ object, causes }) => `${object}: ${causes.join('; ')}`)),
      },
      {
        title: 'Deletions',
        items: itemsOf(deletions.map((diff) => `${named(diff)}${isDrift(diff) ? ', not because of this branch' : ''}`)),
      },
      { title: 'Your own steps, which were not run', items: itemsOf(preview.userSteps) },
      { title: 'Not checked', items: itemsOf(preview.unchecked) },
      {
        title: 'Findings',
        folded: having('warning').length > MOST_OPEN_WARNINGS,
        items: itemsOf(having('warning').map(findingText)),
      },
      { title: 'Capacity', items: itemsOf(capacityRemarks(preview.capacity)) },
      { title: 'Changes', items: diffs.filter((diff) => !isDeletion(diff)).map(itemOf) },
      {
        title: 'Drift: changes that this branch did not cause',
        folded: true,
        items: drift.filter((diff) => !isDeletion(diff)).map(itemOf),
      },
      capacityTable(preview.capacity),
      { title: 'Notes', folded: warnings.length > MOST_OPEN_WARNINGS, items: itemsOf(warnings) },
    ],
  };
}

function verdictOf({ environment, failure, changes }: Result, { release, restarts, comparedWith }: Preview): string {
  const target = `${release} to ${environment}`;
  if (failure?.reason === 'Interrupted') return `The preview of ${target} was interrupted`;
  if (failure) return `Deploying ${target} would fail`;
  if (comparedWith === 'nothing') return `Deploying ${target}: the changes are unknown`;
  const counts = (['create', 'update', 'delete'] as const).map((action) => {
    const { length } = changes.filter((change) => change.action === action);
    return length > 0 && `${length} to ${action}`;
  });
  const parts = [...counts, restarts.length > 0 && `${restarts.length} to restart`].filter(Boolean);
  return `Deploying ${target}: ${parts.join(', ') || 'no change'}`;
}

function leadOf({ source = '' }: Result, { comparedWith, base, namespace, drift }: Preview): string {
  const commit = `Commit ${short(source)}`;
  if (comparedWith === 'nothing')
    return `${commit}, with neither the cluster nor a base branch to compare it with. Name one with --base.`;
  if (comparedWith === 'base') return `${commit}, compared with the branch ${base?.ref} and not with the cluster.`;
  const differs =
    drift.length > 0 &&
    `The cluster differs from ${base?.ref} in ${count(drift.length, 'object')}, which the deploy changes too.`;
  return [`${commit}, compared with the cluster, in the namespace ${namespace}.`, differs].filter(Boolean).join(' ');
}

const loadsOf = ({ peak, atMaximum }: WorkloadCapacity) => (atMaximum ? [peak, atMaximum] : [peak]);

/** What a reviewer must see: pods that do not fit, a trigger point that moves, what overcommit costs. */
function capacityRemarks({ workloads }: Capacity): string[] {
  return workloads.flatMap((workload) =>
    [...misfits(workload), ...workload.remarks].map((text) => `${workload.object}: ${text}`),
  );
}

function capacityTable({ workloads }: Capacity): Section {
  const items = workloads.map((workload) => {
    const { object, qos, least, replicas, peak, atMaximum, perNode } = workload;
    const pods = [`${replicas}${perNode ? ' a node' : ''}`, String(least)];
    return {
      text: object,
      cells: [object, qos, ...pods, loadText(peak), atMaximum ? loadText(atMaximum) : '', fitText(workload)],
    };
  });
  const columns = ['Workload', 'QoS', 'Pods', 'Fewest', 'At peak', 'At HPA maximum', 'Fits'];
  return { title: 'Capacity by workload', folded: true, columns, items };
}

function loadText({ pods, requests: { cpu, memory } }: Load): string {
  return `${pods} with ${formatAmount('cpu', cpu)} CPU, ${formatAmount('memory', memory)}`;
}

function misfits(workload: WorkloadCapacity): string[] {
  return loadsOf(workload).flatMap((load) =>
    [load.quota, load.nodes].flatMap((fit) => {
      const when = load === workload.peak ? "a rollout's peak" : "the HPA's maximum";
      return fit.fits === 'no' ? [`the pods do not fit at ${when} of ${load.pods}: ${fit.reason}`] : [];
    }),
  );
}

function fitText(workload: WorkloadCapacity): string {
  const answer = (where: 'quota' | 'nodes') => {
    const all = loadsOf(workload).map((load) => load[where].fits);
    return `${where} ${(['no', 'unknown'] as const).find((word) => all.includes(word)) ?? 'yes'}`;
  };
  return `${answer('quota')}, ${answer('nodes')}`;
}
