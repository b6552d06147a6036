import type { Restarted } from '../operations/restart/restart.js';
import { failedResult, type Outcome, type Result } from '../operations/result.js';
import { jsonText } from '../report/json.js';
import { type Colors, colorsFor, warningText } from '../report/layout.js';
import { resultMarkdown } from '../report/markdown.js';
import { indent, safe } from '../report/safe-text.js';
import { errorText, resultText } from '../report/text.js';
import { errorCode, failureOf, ShipError, UsageError } from '../system/errors.js';
import type { Flags } from './flags.js';
import { tellActions } from './publish.js';

type Printing = Pick<Flags, 'output' | 'verbose'>;

/** Prints how a run ended, and gives its exit code. `error` is what its failure came from. */
export function reportResult(result: Result, error: unknown, { output = 'text', verbose }: Printing): number {
  const onScreen = process.stderr.isTTY && (process.stdout.isTTY || output !== 'text') ? '\n' : '';
  if (result.failure && result.steps.length === 0)
    process.stderr.write(errorText(result.failure, colorsFor(process.stderr), process.stderr.columns));
  else if (output === 'text')
    process.stdout.write(onScreen + resultText(result, colorsFor(process.stdout), process.stdout.columns));
  // Whoever reads the job's log still learns why it failed.
  else if (result.failure)
    process.stderr.write(
      onScreen +
        resultText(
          {
            ...result,
            steps: [],
            preview: undefined,
            releases: result.releases?.map((one) => ({ ...one, preview: undefined })),
          },
          colorsFor(process.stderr),
          process.stderr.columns,
        ),
    );
  if (output === 'json') process.stdout.write(jsonText(result));
  if (output === 'markdown') process.stdout.write(resultMarkdown(result));
  if (verbose && error instanceof Error && !(error instanceof ShipError) && !errorCode(error))
    process.stderr.write(`${safe(error.stack ?? '')}\n`);

  return exitCodeOf(result.outcome, error);
}

export function reportError(error: unknown, flags: Printing): number {
  const result = failedResult(failureOf(error));
  tellActions(result);
  return reportResult(result, error, flags);
}

/** `error` is what the failure came from. */
export function exitCodeOf(outcome: Outcome | Restarted['outcome'], error: unknown): number {
  if (outcome === 'failed') return error instanceof UsageError ? 2 : 1;
  return outcome === 'undone' ? 3 : outcome === 'stuck' ? 4 : 0;
}

/** Prints the result of a command that is no deploy. As Markdown it is its text in a code block. */
export function printDocument(document: object, text: (colors: Colors) => string, { output }: Flags): void {
  if (output === 'json') process.stdout.write(jsonText(document));
  else if (output === 'markdown')
    process.stdout.write(indent(text(colorsFor(process.stdout, { NO_COLOR: '1' })), '    '));
  else process.stdout.write(text(colorsFor(process.stdout)));
}

export function printWarnings(warnings: string[]): void {
  for (const warning of warnings)
    process.stderr.write(warningText(warning, colorsFor(process.stderr), process.stderr.columns));
}
