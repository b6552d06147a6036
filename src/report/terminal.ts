import {
  DefaultRenderer,
  Listr,
  ListrDefaultRendererLogLevels,
  ListrLogger,
  ListrTaskState,
  ProcessOutput,
} from 'listr2';
import type { RunEvent, StepReport } from '../pipeline/events.js';
import { formatDuration } from '../system/quantities.js';
import { drawing } from '../system/terminal.js';
import { colorsFor, warningText, wrapped } from './layout.js';
import type { Progress } from './progress.js';
import { safeLog } from './safe-text.js';

const LOG_LINES = 5;
const CLOCK_MS = 250;
const NARROWEST_SUMMARY = 24;
const { SKIPPED_WITHOUT_COLLAPSE } = ListrDefaultRendererLogLevels;

// listr2 wraps at standard output's width, though it draws on standard error, and counts ✔ and ✖ as two columns.
const columns = () => Math.min(process.stderr.columns || 80, process.stdout.columns || 80) - 1;

type Row = {
  name: string;
  startedAt?: number;
  progress: string;
  logs: string[];
  /** Of a release among several: what it has done, and why it rests. */
  notes: string[];
  resting?: string;
  /** Shown while it is at work. All are printed below the list at the end. */
  warnings: string[];
  notice?: string;
  report?: StepReport;
  /** Set while the row is on the screen. */
  draw?(): void;
};

const isAtWork = ({ startedAt, resting, report }: Row) => startedAt !== undefined && resting === undefined && !report;

/** Keeps off the terminal while another program has it. */
class Renderer extends DefaultRenderer {
  static cleared = false;
  static erase: (() => void) | undefined;

  override update(): void {
    if (Renderer.cleared) return;
    super.update();
    Renderer.erase = Reflect.get(this, 'updater').clear;
  }
}

function clear(): () => void {
  Renderer.cleared = true;
  Renderer.erase?.();
  return () => {
    Renderer.cleared = false;
  };
}

/** The live task list. listr2 only draws: the pipeline's own runner decides what runs when. */
export function terminalProgress(): Progress {
  const colors = colorsFor(process.stderr);
  const rows = new Map<string, Row>();
  drawing.clear = clear;
  let width = 0;
  // While a list is drawn, this hides the cursor and holds back all other output.
  let holder: ProcessOutput | undefined;
  let drawn: Promise<unknown> = Promise.resolve();
  const allWarnings: string[] = [];
  const clock = setInterval(() => {
    for (const row of rows.values()) if (isAtWork(row)) row.draw?.();
  }, CLOCK_MS).unref();

  function titleOf(row: Row): string {
    const { name, report, startedAt, resting } = row;
    const skipped = report?.status === 'skipped';
    const seconds = isAtWork(row) ? Math.floor((performance.now() - (startedAt ?? 0)) / 1000) : 0;
    const time = report && !skipped ? formatDuration(report.ms) : seconds > 0 ? formatDuration(seconds * 1000) : '';
    const summary = report?.summary ?? resting ?? (report && startedAt === undefined ? 'not reached' : '');
    // On a narrow screen the summary follows the name, in no column of its own.
    const isNarrow = columns() - width - 6 < NARROWEST_SUMMARY;
    const margin = isNarrow ? 0 : width + 2;
    const words = [isNarrow && name, summary, time].filter(Boolean).join(' ');
    const lines = wrapped(words, columns() - margin - 4).split('\n');
    // Only a word too long for its column is moved to the left.
    const [first = '', ...rest] = lines.map((line) => line.padStart(Math.min(line.length + margin, columns() - 4)));
    const fits = first.startsWith(' '.repeat(width + 1));
    const named = isNarrow ? [first] : fits ? [name + first.slice(name.length)] : [name, first];
    const text = [...named, ...rest].join('\n').trimEnd();
    const dimmed = skipped ? name.length : text.length - time.length;
    return text.slice(0, dimmed) + text.slice(dimmed).replace(/.+/g, (line) => colors.dim(line));
  }

  function outputOf({ report, progress, logs, notes, resting, warnings, notice }: Row): string {
    const working = resting === undefined ? [...notes, progress, ...logs] : [];
    const passing = report ? [report.status === 'done' ? (report.details ?? '') : ''] : working;
    return [
      ...[report || resting !== undefined ? [] : warnings.slice(-LOG_LINES), notice ?? []]
        .flat()
        .map((text) => colors.yellow(wrapped(text, columns() - 6))),
      ...passing.filter(Boolean).map((text) => colors.dim(wrapped(text, columns() - 6))),
    ].join('\n');
  }

  function show(list: Row[]): Promise<unknown> {
    const processOutput = new ProcessOutput(process.stderr, process.stderr, { leaveEmptyLine: false });
    const logger = new ListrLogger({ useIcons: false, processOutput });
    holder = processOutput;
    const isCrowded = list.length > Math.max((process.stderr.rows || 24) - 8, 16);
    return new Listr(
      list.map((row) => ({
        title: row.name,
        rendererOptions: { persistentOutput: true },
        task: (_context, task) =>
          new Promise<void>((resolve, reject) => {
            row.draw = () => {
              // What is drawn must fit the screen, and a task without a title is not drawn.
              const isHidden = isCrowded && (row.report ? row.report.status === 'skipped' : !isAtWork(row));
              task.title = titleOf(row);
              if (isHidden && !row.notice) task.task.title = undefined;
              task.output = outputOf(row);
              // listr2 marks only a started task as completed.
              task.task.state$ = row.report || isAtWork(row) ? ListrTaskState.STARTED : ListrTaskState.WAITING;
              if (!row.report) return;
              row.draw = undefined;
              if (row.report.status === 'failed') reject(new Error(task.title));
              else resolve(row.report.status === 'skipped' ? task.skip(task.title) : undefined);
            };
            row.draw();
          }),
      })),
      {
        concurrent: true,
        exitOnError: false,
        // Its own handler would exit before the undo.
        registerSignalListeners: false,
        forceTTY: true,
        renderer: Renderer,
        rendererOptions: {
          logger,
          formatOutput: 'wrap',
          collapseSkips: false,
          showSkipMessage: false,
          showErrorMessage: false,
          icon: { [SKIPPED_WITHOUT_COLLAPSE]: '-' },
          color: { [SKIPPED_WITHOUT_COLLAPSE]: (icon) => colors.dim(icon ?? '') },
        },
      },
    )
      .run()
      .finally(() => {
        holder = undefined;
      });
  }

  const current = () => [...rows.values()].findLast(isAtWork) ?? [...rows.values()].find(({ report }) => !report);

  function emit(event: RunEvent): void {
    if (event.type === 'steps') {
      width = Math.max(width, ...event.names.map((name) => name.length));
      const list = event.names.map((name): Row => ({ name, progress: '', logs: [], notes: [], warnings: [] }));
      for (const row of list) rows.set(row.name, row);
      if (event.title) process.stderr.write(`${colors.bold(wrapped(event.title, columns()))}\n`);
      drawn = drawn.then(() => show(list));
      return;
    }
    const name = event.type === 'ended' ? event.report.name : event.step;
    if (event.type === 'warning') allWarnings.push(event.text);
    // A warning from a client belongs to whichever step is using it.
    const row = rows.get(name) ?? current();
    if (!row) return;
    if (event.type === 'started')
      Object.assign(row, { startedAt: row.startedAt ?? performance.now(), resting: undefined });
    else if (event.type === 'waiting') row.resting = event.text;
    else if (event.type === 'note')
      Object.assign(row, { notes: [...row.notes, event.text].slice(-LOG_LINES), progress: '' });
    else if (event.type === 'ended') row.report = event.report;
    else if (event.type === 'progress') row.progress = event.text;
    else if (event.type === 'warning') row.warnings.push(event.text);
    else row.logs = [...row.logs, safeLog(event.text)].slice(-LOG_LINES);
    row.draw?.();
  }

  function printWarnings(): void {
    const lines = allWarnings.splice(0).map((text) => warningText(text, colors, process.stderr.columns));
    if (lines.length > 0) process.stderr.write(`\n${lines.join('')}`);
  }

  return {
    emit,
    notice(text) {
      const row = current();
      if (row) Object.assign(row, { notice: text }).draw?.();
      else allWarnings.push(text);
    },
    abandon() {
      holder?.release();
      printWarnings();
    },
    async close() {
      clearInterval(clock);
      for (const row of rows.values())
        if (!row.report) emit({ type: 'ended', report: { name: row.name, status: 'skipped', ms: 0 } });
      await drawn;
      printWarnings();
    },
  };
}
