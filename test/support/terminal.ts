import { stripVTControlCharacters } from 'node:util';
import { execa } from 'execa';
import { program } from './ship.js';

/** Runs ship at a terminal, and has each of `answers` give the answer to one question. */
export async function atTerminal(
  { dir },
  args: string,
  { columns = 80, ahead = '', answers = [] as (() => unknown)[] } = {},
) {
  const command = `stty cols ${columns} rows 50; ${process.execPath} ${await program()} ${args}`;
  const env = { CI: '', TERM: 'xterm', NO_COLOR: '1' };
  const run = execa('script', ['-qec', command, '/dev/null'], { cwd: dir, env, reject: false });
  run.stdin.write(ahead);
  run.stdout.on('data', async (chunk) => {
    if (String(chunk).includes('[y/N]')) run.stdin.write(`${(await answers.shift()?.()) ?? 'n'}\n`);
  });
  const { exitCode, stdout } = await run;
  return { exitCode, shown: stripVTControlCharacters(stdout).replaceAll('\r', '') };
}
