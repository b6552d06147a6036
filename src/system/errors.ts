import { tmpdir } from 'node:os';

/** What went wrong, where, and what to do. Appears as `failure` in the JSON result. */
export type Failure = {
  /** Which release failed, where there are several. */
  release?: string;
  cluster?: string;
  step?: string;
  /** The rollout stage at which a workload stopped. */
  stage?: string;
  /** One CamelCase word that scripts can match; Kubernetes' own where it has one. */
  reason: string;
  /** As `Kind/name`. */
  object?: string;
  message: string;
  remedy?: string;
  logs?: string[];
  file?: string;
  line?: number;
};

/** A failure that ship can explain. Anything else that is thrown counts as a bug. */
export class ShipError extends Error {
  constructor(
    readonly failure: Failure,
    options?: ErrorOptions,
  ) {
    super(failure.message, options);
  }
}

/** Wrong usage, or a config or manifest file that cannot be read: exit 2. */
export class UsageError extends ShipError {}

export function failureOf(error: unknown): Failure {
  if (error instanceof ShipError) return error.failure;
  const message = error instanceof Error ? error.message : String(error);
  const code = errorCode(error);
  if (code === 'ENOSPC' || code === 'EDQUOT') {
    // Node names no file once it is open. Ship's writes outside its temporary folder go through `namingFile`.
    const { path = tmpdir() } = error as NodeJS.ErrnoException;
    const elsewhere = path.startsWith(tmpdir()) ? ', or set TMPDIR to a folder on another' : '';
    return { reason: 'SystemError', message, remedy: `Free space on the disk that holds ${path}${elsewhere}.` };
  }
  if (code) return { reason: 'SystemError', message, remedy: 'Fix what the message names, then run again.' };
  return { reason: 'Unexpected', message, remedy: 'Run again with --verbose to see where this came from.' };
}

/** The `code` of a system error, such as `ENOENT`. */
export function errorCode(error: unknown): string | undefined {
  const code = error instanceof Error && 'code' in error ? error.code : undefined;
  return typeof code === 'string' ? code : undefined;
}

/** For `catch`: adds the file to the error of a failed write. */
export function namingFile(path: string): (error: unknown) => never {
  return (error) => {
    if (error instanceof Error && 'syscall' in error && error.syscall === 'write')
      Object.assign(error, { path, message: `${error.message} '${path}'` });
    throw error;
  };
}

/** Thrown by a step that finds the rest of the pipeline needless. It is no failure. */
export class Halt extends Error {
  /** The step has done the run's whole work, rather than found none. */
  acted = false;
}

/** A mistake on the command line. */
export const usage = (message: string, remedy: string) => new UsageError({ reason: 'Usage', message, remedy });

/** A write or push that was sent and got no answer. It may still take effect, so nothing can be called undone. */
export class Unanswered extends ShipError {}

/** Ship could not look at the release. That says nothing of the release, so it is not undone. */
export class Unseen extends ShipError {}
