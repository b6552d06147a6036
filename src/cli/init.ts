import { UsageError } from '../failure/error.js';

export async function initCommand(..._args: unknown[]): Promise<number> {
  throw new UsageError({ reason: 'Unsupported', message: 'this version has no "ship init"' });
}
