import { runProgram } from '../../system/process.js';
import { readObjects } from '../objects.js';
import type { Rendered, Surroundings } from './source.js';

export async function renderCommand(
  command: string[],
  { dir, namespace, release, signal }: Surroundings,
): Promise<Rendered> {
  const text = await runProgram(command, {
    cwd: dir,
    signal,
    env: { SHIP_NAMESPACE: namespace, SHIP_RELEASE: release },
  });
  // Arguments may hold secrets, and lines of the output are no place that a finding could point to.
  const found = readObjects(text, `output of ${command[0]}`);
  return { manifests: found.map(({ manifest }) => ({ object: manifest.object })) };
}
