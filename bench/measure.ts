import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa, type Options } from 'execa';

export const SHIP = [process.execPath, fileURLToPath(new URL('../dist/ship.cjs', import.meta.url))];

/** Wall-clock seconds, process start included. Rejects on any other exit code than `exit`. */
export async function timed([file = '', ...args]: string[], options: Options = {}, exit = 0) {
  const start = performance.now();
  const { exitCode, stdout, stderr } = await execa(file, args, { ...options, reject: false });
  const seconds = (performance.now() - start) / 1000;
  if (exitCode !== exit) throw new Error(`${file} ${args.join(' ')} exited with ${exitCode}:\n${stdout}\n${stderr}`);
  return { seconds, stdout: String(stdout) };
}

const PEAK_MEMORY = fileURLToPath(new URL('peak-memory.cjs', import.meta.url));

/** Runs ship, and also gives the most memory that its process held. `dir` is for a scratch file. */
export async function timedShip(args: string[], options: Options, dir: string) {
  const PEAK_FILE = join(dir, 'peak');
  const command = [process.execPath, '--require', PEAK_MEMORY, ...SHIP.slice(1), ...args];
  const result = await timed(command, { ...options, env: { ...options.env, PEAK_FILE } });
  return { ...result, peakMiB: Number(await readFile(PEAK_FILE, 'utf8')) / 1024 };
}

export function median(samples: readonly number[]): number {
  const sorted = samples.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}

/** Each contender once a round, in an order that rotates, so that a noisy moment hits all alike. Gives the medians. */
export async function interleave<Name extends string>(
  rounds: number,
  contenders: Record<Name, (round: number) => Promise<number>>,
): Promise<Record<Name, number>> {
  const names = Object.keys(contenders) as Name[];
  const samples = new Map(names.map((name) => [name, [] as number[]]));
  for (let round = 1; round <= rounds; round++) {
    const turn = round % names.length;
    for (const name of [...names.slice(turn), ...names.slice(0, turn)])
      samples.get(name)?.push(await contenders[name](round));
  }
  return Object.fromEntries([...samples].map(([name, values]) => [name, median(values)])) as Record<Name, number>;
}

/** A time means nothing unless the work was done. */
export function check(holds: boolean, what: string): void {
  if (!holds) throw new Error(`the end state is wrong: ${what}`);
}
