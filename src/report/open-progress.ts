import type { Progress } from './progress.js';

// A rollout changes many times a second, and a log keeps every line.
const PLAIN_PACE_MS = 1000;

export async function openProgress({ verbose }: { verbose: boolean }): Promise<Progress> {
  const live = process.stderr.isTTY && process.env.TERM !== 'dumb' && !process.env.CI && !verbose;
  return live
    ? (await import('./terminal.js')).terminalProgress()
    : (await import('./plain.js')).plainProgress(verbose ? 0 : PLAIN_PACE_MS);
}
