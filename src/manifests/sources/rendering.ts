import { readFileSync } from 'node:fs';
import type { KubeObject } from '../../kubernetes/objects/object.js';
import { UsageError } from '../../system/errors.js';
import { ProgramError } from '../../system/process.js';
import { countBreaks, splitDocuments } from '../../system/yaml/split.js';

/** What Helm or kustomize said, where it ran and failed. */
export function programErrorOf(error: unknown): { message: string; logs: string[] } | undefined {
  if (!(error instanceof ProgramError) || error.failure.reason !== 'CommandFailed') return undefined;
  const logs = error.failure.logs ?? [];
  const start = logs.findIndex((line) => /^error:/i.test(line));
  const [first = error.message, ...rest] = logs.slice(Math.max(start, 0)).filter((line) => /\S/.test(line));
  // Helm 4 gives the place first, and the cause on indented lines.
  let message = first;
  while (rest[0] && (message.endsWith(':') || /^\s/.test(rest[0]))) message += ` ${rest.shift()?.trim()}`;
  return { message: message.replace(/^error: /i, ''), logs: rest.filter((line) => !line.startsWith('Use --debug')) };
}

/** A renderer's complaint, as an error about `file`. */
export function refusalOf(error: unknown, file: string, remedy: string): unknown {
  const said = programErrorOf(error);
  return said ? new UsageError({ reason: 'RenderFailed', ...said, remedy, file }) : error;
}

type Start = { kind?: string; name: string; line: number };

/** Finds where a rendered object starts in the file it came from. A scan is enough, and suits a template too. */
export function lineFinder(): (absolute: string, object: KubeObject) => number | undefined {
  const files = new Map<string, Start[]>();
  return (absolute, { kind, metadata }) => {
    const starts = files.get(absolute) ?? startsIn(absolute);
    files.set(absolute, starts);
    const ofKind = starts.filter((start) => start.kind === kind);
    // The name may have gained a prefix or a suffix.
    const [named] = ofKind
      .filter(({ name }) => name && metadata.name.includes(name))
      .sort((a, b) => b.name.length - a.name.length);
    return (named ?? ofKind[0])?.line;
  };
}

function startsIn(absolute: string): Start[] {
  let text: string;
  try {
    text = readFileSync(absolute, 'utf8');
  } catch {
    // It is in an archive, or in another repository.
    return [];
  }
  return splitDocuments(text).map(({ start, end, line }) => {
    const source = text.slice(start, end);
    return {
      kind: /^kind:[ \t]*["']?(\w+)/m.exec(source)?.[1],
      name:
        /^[ \t]+name:[ \t]*["']?([\w.:-]*)/m.exec(source.slice(Math.max(0, source.search(/^metadata:/m))))?.[1] ?? '',
      line: line + countBreaks(source.slice(0, Math.max(0, source.search(/^\w+:/m)))),
    };
  });
}
