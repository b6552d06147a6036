import { createInterface } from 'node:readline';
import { setImmediate, setTimeout } from 'node:timers/promises';
import type { Project } from '../config/project.js';
import { wrapped } from '../report/layout.js';
import { unlessAborted } from '../system/abort.js';
import { ShipError, UsageError } from '../system/errors.js';
import type { Flags } from './flags.js';

type Terminal = {
  input: NodeJS.ReadableStream & { isTTY?: boolean; setRawMode?(raw: boolean): unknown };
  output: NodeJS.WritableStream & { isTTY?: boolean; columns?: number };
};

/** `describe` gives the text that is shown before the question. */
type Question = { text: string; describe?(signal: AbortSignal): Promise<string> };

const DISCARD_MS = 50;

const notConfirmed = () => new ShipError({ reason: 'NotConfirmed', message: 'not confirmed, so nothing was changed' });

/** Resolves once `question` is answered with yes, where the environment asks for that. */
export async function confirm(
  { text: question, describe }: Question,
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
  const say = (text: string) => output.write(`${wrapped(text, output.columns)}\n`);
  if (describe) say('Finding out what would change…');
  const start = Date.now();
  let shown = describe && (await interruptible(describe));
  const takesMs = Date.now() - start;
  for (;;) {
    if (shown) output.write(`\n${shown}\n`);
    await discardTyped(input);
    const askedAt = Date.now();
    const answer = await ask(`${wrapped(`${question} [y/N]`, output.columns)} `, { input, output });
    if (!/^y(es)?$/i.test(answer.trim())) throw notConfirmed();
    // A question may stay open for hours. Looking again must not take longer than the answer did.
    if (!describe || Date.now() - askedAt < takesMs) return;
    const now = await interruptible(describe);
    if (now === shown) return;
    say('That has changed while the question was open.');
    shown = now;
  }
}

/** Ctrl-C is a no, and ends the programs that `work` has started. */
async function interruptible(work: (signal: AbortSignal) => Promise<string>): Promise<string> {
  const controller = new AbortController();
  const stop = () => controller.abort(notConfirmed());
  process.once('SIGINT', stop);
  try {
    return await unlessAborted(work(controller.signal), controller.signal);
  } finally {
    process.off('SIGINT', stop);
  }
}

/** What was typed before the question is no answer to it. */
async function discardTyped(input: Terminal['input']): Promise<void> {
  let typed = '';
  const take = (chunk: unknown) => {
    typed += chunk;
  };
  // Only in raw mode does a terminal hand over a line that has no Enter yet.
  input.setRawMode?.(true);
  input.on('data', take).resume();
  await setTimeout(DISCARD_MS);
  // On a busy machine the timer may fire before the first read.
  await setImmediate();
  input.off('data', take).pause();
  input.setRawMode?.(false);
  if (typed.includes('\x03') || !input.readable) throw notConfirmed();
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
