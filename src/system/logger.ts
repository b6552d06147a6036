/** What any slow call takes. */
export type Call = { signal?: AbortSignal };

/** A push is not cut off by its signal, since it could still land. The deadline bounds it. */
export type PushCall = Call & { deadlineMs?: number };

/** How a step speaks. It never prints: reporters decide what is shown, and keep secrets out. */
export interface Logger {
  /** Fires on a signal, a timeout or another step's failure. */
  signal: AbortSignal;
  /** What the step is doing now, in one line or several. Replaces the last. */
  progress(text: string): void;
  /** A line of a program's output. */
  log(line: string): void;
  warn(message: string): void;
}
