import type { Emit, RunEvent } from '../pipeline/events.js';
import { formatDuration } from '../system/quantities.js';
import { safe, safeLog } from './safe-text.js';

/** Shows a run as it goes, on standard error. */
export type Progress = {
  emit: Emit;
  /** Says what must be read now, and stay to be read. */
  notice(text: string): void;
  close(): Promise<void>;
  /** Gives the terminal back at once, for an exit that cannot wait. */
  abandon?(): void;
};

/** One line an event, each with its step's name, for a log that is read from the top. */
export function plainProgress(paceMs: number): Progress {
  const pending = new Map<string, string>();
  const shown = new Map<string, Set<string>>();
  const started = new Set<string>();
  let width = 0;
  const say = (step: string, text: string) => {
    process.stderr.write(`${safe(text).replace(/^/gm, `${(step || 'ship').padEnd(width)}  `)}\n`);
  };

  function showProgress(step: string): void {
    const lines = pending.get(step)?.split('\n').filter(Boolean) ?? [];
    pending.delete(step);
    for (const line of lines) if (!shown.get(step)?.has(line)) say(step, line);
    shown.set(step, new Set(lines));
  }

  function emit(event: RunEvent): void {
    switch (event.type) {
      case 'steps':
        width = Math.max(width, ...event.names.map((name) => name.length));
        if (event.title) say('', event.title);
        break;
      case 'started':
        started.add(event.step);
        break;
      case 'progress': {
        const waiting = pending.has(event.step);
        pending.set(event.step, event.text);
        if (paceMs === 0) showProgress(event.step);
        else if (!waiting) setTimeout(showProgress, paceMs, event.step).unref();
        break;
      }
      case 'note':
        pending.delete(event.step);
        say(event.step, event.text);
        break;
      case 'waiting':
        pending.delete(event.step);
        break;
      case 'log':
        say(event.step, `| ${safeLog(event.text)}`);
        break;
      case 'warning':
        say(event.step, `warning: ${event.text}`);
        break;
      case 'ended': {
        const { name, status, ms, summary, details } = event.report;
        pending.delete(name);
        if (!started.has(name) && !summary) break;
        const time = status === 'skipped' ? '' : ` ${status === 'failed' ? 'after' : 'in'} ${formatDuration(ms)}`;
        say(name, `${status}${time}${summary ? `: ${summary}` : ''}`);
        // A dry run's details are its result, and go to standard output.
        if (details && status === 'done') say(name, details);
      }
    }
  }
  return { emit, notice: (text) => say('', `warning: ${text}`), close: async () => {} };
}
