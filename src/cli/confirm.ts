import type { Project } from '../config/project.js';
import { UsageError } from '../failure/error.js';
import type { Flags } from './flags.js';

/** Resolves once `question` is answered with yes, where the environment asks for that. */
export async function confirm(question: string, { environment }: Project, flags: Flags): Promise<void> {
  if (!environment.confirm || flags.yes || flags.dryRun) return;
  throw new UsageError({ reason: 'NotConfirmed', message: `"${question}" was not answered`, remedy: 'Pass --yes.' });
}
