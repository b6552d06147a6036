import type { Diagnosis } from '../operations/inspect/diagnose.js';
import type { Restarted } from '../operations/restart/restart.js';
import type { Health, ObjectHealth } from '../rollout/examine.js';
import type { SavedVerdict } from '../rollout/saved.js';
import type { Failure } from '../system/errors.js';
import { someOf } from '../system/quantities.js';
import { type Colors, columns, hanging, less, paragraphs, wrapped } from './layout.js';
import { indent, safe, safeLog } from './safe-text.js';
import { located, releaseLines } from './wording.js';

export function paintHealth(health: Health, colors: Colors): string {
  return { failing: colors.red, progressing: colors.yellow, healthy: colors.green, unchecked: colors.dim }[health](
    health,
  );
}

/** A line for each object. */
export function healthText(reports: ObjectHealth[], home: string | undefined, colors: Colors, width?: number): string {
  const rows = reports.map(({ object, namespace, health, summary, diagnosis }) => [
    namespace && namespace !== home ? `${object} in ${namespace}` : object,
    health,
    health === 'failing' && diagnosis ? `${summary}; ${diagnosis.reason}` : summary,
  ]);
  const lines = columns(rows, {
    width: less(width),
    paint: (cell, _row, column) => (column === 1 ? paintHealth(cell as Health, colors) : cell),
  });
  return lines
    .flatMap((line, row) => [
      line,
      ...(reports[row]?.warnings ?? []).map((text) => hanging(`  warning: ${text}`, less(width))),
    ])
    .map((line) => indent(line))
    .join('\n');
}

export function verdictsText(verdicts: SavedVerdict[], colors: Colors, width?: number): string {
  const paints = { failed: colors.red, waiting: colors.yellow, ready: colors.green, unchecked: colors.dim };
  const rows = verdicts.map(({ object, state, message }) => [object, state, message]);
  const lines = columns(rows, {
    width,
    paint: (cell, _row, column) => (column === 1 ? paints[cell as SavedVerdict['state']](cell) : cell),
  });
  return paragraphs([lines.join('\n')]);
}

function failureText(title: string, failure: Failure, width?: number): string {
  const logs = failure.logs?.length ? indent(safeLog(failure.logs.join('\n')), '  | ') : undefined;
  const sentence = (text?: string) => text && wrapped(indent(text), width);
  return [title, sentence(`${failure.reason}: ${located(failure)}`), logs, sentence(failure.remedy)]
    .filter(Boolean)
    .join('\n');
}

export function diagnosisText(
  { context, namespace, health, objects }: Diagnosis,
  colors: Colors,
  width?: number,
): string {
  const details = objects.map(({ object, health, diagnosis }) => {
    const state = health === 'healthy' ? 'is up again, after this crash' : `is not yet past "${diagnosis?.stage}"`;
    const title = `${object} ${health === 'failing' ? `fails at the stage "${diagnosis?.stage}"` : state}`;
    return diagnosis && failureText(colors.bold(wrapped(title, width)), diagnosis, width);
  });
  return paragraphs([
    `${colors.bold(safe(`${namespace} in ${context}:`))} ${paintHealth(health, colors)}`,
    healthText(objects, namespace, colors, width),
    ...details,
  ]);
}

export function restartText(
  { outcome, environment, workloads, failure, undo, releases }: Restarted,
  colors: Colors,
  width?: number,
): string {
  const what = `${someOf(workloads)} in ${environment}`;
  if (!failure) {
    const headline = outcome === 'planned' ? `Would restart ${what}. Nothing was written.` : `Restarted ${what}.`;
    return paragraphs([colors.green(colors.bold(wrapped(headline, width)))]);
  }
  const ending = outcome === 'undone' ? ', and was undone' : outcome === 'stuck' ? ', and was NOT undone' : '';
  const where = failure.stage ? ` at the stage "${failure.stage}"` : '';
  const list = (title: string, lines: string[] = []) =>
    lines.length > 0 && `${colors.bold(title)}\n${wrapped(indent(lines.join('\n')), width)}`;
  return paragraphs([
    failureText(colors.red(colors.bold(`The restart failed${where}${ending}.`)), failure, width),
    list('Releases', releaseLines({ releases })),
    list('Undone', undo?.done),
    list('Not undone', undo?.left.map(located)),
  ]);
}
