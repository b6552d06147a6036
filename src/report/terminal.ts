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
import { colorsFor, wrapped } from './layout.js';
import type { Progress } from './progress.js';
import { safe, safeLog } from './safe-text.js';

const LOG_LINES = 5;
const { SKIPPED_WITHOUT_COLLAPSE } = ListrDefaultRendererLogLevels;

// listr2 wraps at standard output's width, though it draws on standard error.
const columns = () => Math.min(process.stderr.columns || 80, process.stdout.columns || 80);

type Row = {
  name: string;
  started: boolean;
  progress: string;
  logs: string[];
  /** Of a release among several: what it has done, and why it rests. */
  notes: string[];
  resting?: string;
  warnings: string[];
  report?: StepReport;
  /** Set while the row is on the screen. */
  draw?(): void;
};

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

  function titleOf({ name, report, started, resting }: Row): string {
    const skipped = report?.status === 'skipped';
    const time = report && !skipped ? formatDuration(report.ms) : '';
    const summary = report?.summary ?? resting ?? (report && !started ? 'not reached' : '');
    const lines = wrapped(`${summary} ${time}`.trim(), columns() - width - 6).split('\n');
    // Only a word too long for its column is moved to the left.
    const [first = '', ...rest] = lines.map((line) => line.padStart(Math.min(line.length + width + 2, columns() - 4)));
    const named = first.startsWith(' '.repeat(width + 1)) ? [name + first.slice(name.length)] : [name, first];
    const text = [...named, ...rest].join('\n').trimEnd();
    const dimmed = skipped ? name.length : text.length - time.length;
    return text.slice(0, dimmed) + text.slice(dimmed).replace(/.+/g, (line) => colors.dim(line));
  }

  function outputOf({ report, progress, logs, notes, resting, warnings }: Row): string {
    const working = resting === undefined ? [...notes, progress, ...logs] : [];
    const passing = report ? [report.status === 'done' ? (report.details ?? '') : ''] : working;
    return [
      ...warnings.map((text) => colors.yellow(wrapped(text, columns() - 6))),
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
              const isAtWork = row.started && row.resting === undefined;
              // What is drawn must fit the screen, and a task without a title is not drawn.
              const isHidden = isCrowded && (row.report ? row.report.status === 'skipped' : !isAtWork);
              task.title = titleOf(row);
              if (isHidden && row.warnings.length === 0) task.task.title = undefined;
              task.output = outputOf(row);
              if (!row.report) task.task.state$ = isAtWork ? ListrTaskState.STARTED : ListrTaskState.WAITING;
              else if (row.report.status === 'failed') reject(new Error(task.title));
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

  function emit(event: RunEvent): void {
    if (event.type === 'steps') {
      width = Math.max(width, ...event.names.map((name) => name.length));
      const list = event.names.map(
        (name): Row => ({ name, started: false, progress: '', logs: [], notes: [], warnings: [] }),
      );
      for (const row of list) rows.set(row.name, row);
      if (event.title) process.stderr.write(`${colors.bold(safe(event.title))}\n`);
      drawn = drawn.then(() => show(list));
      return;
    }
    const name = event.type === 'ended' ? event.report.name : event.step;
    // A warning from a client belongs to whichever step is using it.
    const row = rows.get(name) ?? [...rows.values()].findLast(({ started }) => started) ?? [...rows.values()][0];
    if (!row) return;
    if (event.type === 'started') Object.assign(row, { started: true, resting: undefined });
    else if (event.type === 'waiting') row.resting = event.text;
    else if (event.type === 'note')
      Object.assign(row, { notes: [...row.notes, event.text].slice(-LOG_LINES), progress: '' });
    else if (event.type === 'ended') row.report = event.report;
    else if (event.type === 'progress') row.progress = event.text;
    else if (event.type === 'warning') row.warnings.push(event.text);
    else row.logs = [...row.logs, safeLog(event.text)].slice(-LOG_LINES);
    row.draw?.();
  }

  return {
    emit,
    abandon: () => holder?.release(),
    async close() {
      for (const row of rows.values())
        if (!row.report) emit({ type: 'ended', report: { name: row.name, status: 'skipped', ms: 0 } });
      await drawn;
    },
  };
}
