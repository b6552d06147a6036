import { UsageError } from './error.js';

/** A mistake on the command line. */
export const usage = (message: string, remedy: string) => new UsageError({ reason: 'Usage', message, remedy });
