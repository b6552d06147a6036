import { UsageError } from '../failure/error.js';

export async function promoteCommand(..._args: unknown[]): Promise<number> {
  throw new UsageError({ reason: 'Unsupported', message: 'this version has no "ship promote"' });
}
