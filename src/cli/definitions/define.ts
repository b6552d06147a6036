import { Command } from 'commander';

/** Takes the command's exit code. */
export type Finish = (code: number) => void;

export const ENV_HELP = 'may be left out where there is only one';

export const examplesHelp = (lines: string[]) => `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;

/** A command's name, flags and help. Its code is imported only in its action, so that start-up stays quick. */
export function define(name: string, examples: string[], describe: (command: Command, finish: Finish) => Command) {
  return (finish: Finish) => describe(new Command(name).addHelpText('after', examplesHelp(examples)), finish);
}
