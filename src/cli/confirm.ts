import { createInterface } from 'node:readline';
import type { Project } from '../config/project.js';
import { safe } from '../report/safe-text.js';
import { ShipError, UsageError } from '../system/errors.js';
import type { Flags } from './flags.js';

type Terminal = {
  input: NodeJS.ReadableStream & { isTTY?: boolean };
  output: NodeJS.WritableStream & { isTTY?: boolean };
};

/** Resolves once `question` is answered with yes, where the environment asks for that. */
export async function confirm(
  question: string,
  { environment }: Project,
  flags: Flags,
  terminal?: Terminal,
): Promise<void> {
  if (!environment.confirm || flags.yes || flags.dryRun) return;
  const { input, output } = terminal ?? { input: process.stdin, output: process.stderr };
  if (!input.isTTY || !output.isTTY)
    throw new UsageError({
      reason: 'NotConfirmed',
      message: `there is no terminal to ask "${question}"`,
      remedy: 'Pass --yes.',
    });
  if (!/^y(es)?$/i.test((await ask(`${safe(question)} [y/N] `, { input, output })).trim()))
    throw new ShipError({ reason: 'NotConfirmed', message: 'not confirmed, so nothing was changed' });
}

/** Ctrl-C and the end of the input are an empty answer. */
function ask(prompt: string, terminal: Terminal): Promise<string> {
  const lines = createInterface(terminal);
  return new Promise((resolve) => {
    const unanswered = () => {
      terminal.output.write('\n');
      resolve('');
    };
    lines.once('close', unanswered);
    lines.question(prompt, (answer) => {
      lines.off('close', unanswered).close();
      resolve(answer);
    });
  });
}
