import type { Emit, RunEvent, StepReport } from '../../pipeline/events.js';
import { formatDuration } from '../../system/quantities.js';

/** Shows the steps of one release as one step of the whole run. */
export class Row {
  readonly running = new Set<string>();
  /** Held back until the release is known to change or fail: most do neither. */
  #held: string[] | undefined = [];
  #start: number | undefined;

  constructor(
    private readonly name: string,
    private readonly show: Emit,
  ) {}

  readonly emit = (event: RunEvent): void => {
    const step = this.name;
    if (event.type === 'steps') return;
    if (event.type === 'started') {
      this.#start ??= performance.now();
      this.running.add(event.step);
      this.show({ type: 'started', step });
    } else if (event.type === 'ended') this.#note(event.report);
    else if (event.type === 'progress') this.show({ ...event, step, text: `${event.step}: ${event.text}` });
    // A warning without a step is a connection's, which all releases share.
    else if (event.type === 'warning' && event.step) this.show({ ...event, step, text: `${step}: ${event.text}` });
    else this.show({ ...event, step });
  };

  #note({ name, status, ms, summary }: StepReport): void {
    if (!this.running.delete(name) || status === 'skipped') return;
    const text = `${name} ${status === 'failed' ? 'failed after' : `${status} in`} ${formatDuration(ms)}${summary ? `: ${summary}` : ''}`;
    if (status === 'failed') this.open();
    if (this.#held) this.#held.push(text);
    else this.show({ type: 'note', step: this.name, text });
  }

  open(): void {
    for (const text of this.#held ?? []) this.show({ type: 'note', step: this.name, text });
    this.#held = undefined;
  }

  wait(text: string): void {
    this.show({ type: 'waiting', step: this.name, text });
  }

  end({ status, summary }: Pick<StepReport, 'status' | 'summary'>): void {
    const ms = Math.round(performance.now() - (this.#start ?? performance.now()));
    this.show({ type: 'ended', report: { name: this.name, status, ms, summary } });
  }
}
