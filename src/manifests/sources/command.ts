import { runProgram } from '../../system/process.js';
import { readObjects } from '../objects.js';
import type { Rendered, Surroundings } from './source.js';

export async function renderCommand(command: string[], surroundings: Surroundings): Promise<Rendered> {
  const { variables } = surroundings;
  const text = await outputOf(command, surroundings);
  // Arguments may hold secrets, and lines of the output are no place that a finding could point to.
  const found = readObjects(text, `output of ${command[0]}`, { variables });
  return { manifests: found.map(({ manifest }) => ({ object: manifest.object })) };
}

export function outputOf(command: string[], { dir, namespace, release, signal }: Surroundings): Promise<string> {
  return runProgram(command, { cwd: dir, signal, env: { SHIP_NAMESPACE: namespace, SHIP_RELEASE: release } });
}
