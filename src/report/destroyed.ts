import { nameOf } from '../kubernetes/objects/object.js';
import type { Part } from '../operations/combine.js';
import { worstOf } from '../operations/combine.js';
import type { Destroyed } from '../operations/destroy/destroy.js';
import type { DestroyResult } from '../operations/destroy/destroy-all.js';
import { count } from '../system/quantities.js';
import { type Colors, paragraphs, wrapped } from './layout.js';
import { indent, safe } from './safe-text.js';

/** `name` is the release's. */
type Named = Destroyed & { environment: string; name: string };

/** The document of `--output json`, with the fields of a deploy's and `left`. */
export function documentOfOne({ outcome, destroyed, steps, failure }: DestroyResult, environment: string) {
  const { deleted = [], left = [], hooks = [] } = destroyed ?? {};
  return {
    ...{ outcome, environment, images: [], steps, urls: [], findings: [], hooks, failure },
    changes: deleted.map(({ kind, namespace, name }) => ({ action: 'delete', kind, namespace, name })),
    left: left.map(({ kind, namespace, name, reason }) => ({ kind, namespace, name, reason })),
  };
}

/** The same for all releases. */
export function destroyedDocument(parts: Part<DestroyResult>[], environment: string) {
  const each = parts.map(({ project, result }) => ({ project, result: documentOfOne(result, environment) }));
  const [{ project, result }] = each as [(typeof each)[number]];
  if (!project.entry) return result;
  const { outcome, failure, releases } = worstOf(each);
  return {
    ...{ ...result, outcome, failure, releases, steps: [] },
    hooks: releases.flatMap(({ hooks }) => hooks),
    changes: releases.flatMap(({ changes }) => changes),
    left: releases.flatMap(({ left }) => left),
  };
}

function headline({ outcome, environment, name, where, deleted }: Named): string {
  const [what, objects] = [`${name} in ${environment} (${where})`, count(deleted.length, 'object')];
  if (outcome === 'unchanged') return `Nothing to destroy: there is no ${what}.`;
  if (outcome === 'planned') return `Would destroy ${what}: ${objects}, its history and its lock. Nothing was written.`;
  return `Destroyed ${what}: ${objects}, its history and its lock.`;
}

function sections({ outcome, deleted, left, hooks }: Destroyed): [string, string][] {
  const planned = outcome === 'planned';
  const all: [string, string[]][] = [
    [planned ? 'Would run the hooks' : 'Ran the hooks', hooks],
    [planned ? 'Would delete' : 'Deleted', deleted.map(nameOf)],
    [planned ? 'Would leave' : 'Left', left.map((item) => `${nameOf(item)}: ${item.reason}`)],
  ];
  return all.filter(([, lines]) => lines.length > 0).map(([title, lines]) => [title, safe(lines.join('\n'))]);
}

const blocksOf = (result: Destroyed, colors: Colors, width?: number) =>
  sections(result).map(([title, body]) => `${colors.bold(title)}\n${wrapped(indent(body), width)}`);

/** What the user is asked to agree to. */
export const destroyedSections = (result: Destroyed, colors: Colors, width?: number) =>
  paragraphs([wrapped(`In ${result.where}:`, width), ...blocksOf(result, colors, width)]);

export function destroyedText(result: Named, colors: Colors, width?: number): string {
  return paragraphs([...blocksOf(result, colors, width), colors.green(colors.bold(wrapped(headline(result), width)))]);
}

/** Names stand in indented code, where they can neither format nor mention anyone. */
export function destroyedMarkdown(result: Named): string {
  const blocks = sections(result).map(([title, body]) => `**${title}**\n\n${indent(body, '    ')}`);
  return `${[indent(safe(headline(result)), '    '), ...blocks].join('\n\n')}\n`;
}
